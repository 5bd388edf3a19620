#!/usr/bin/env python3
"""Writes docs/portable-metrics.md from events/. test_portable.py holds the page and its claims to account."""

import json
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
EVENTS = REPOSITORY / "events"
PAGE = REPOSITORY / "docs/portable-metrics.md"

Row = dict[str, Any]

INTRODUCTION = """\
# Portable metrics

A portable series has one name and one meaning on every CPU. This page gives its formula on each CPU family, in
perf's expression language. `pmu-exporter explain NAME` shows the one in use on a host, also for CPUs not listed here.
The page is written from `events/` by `tests/e2e/portable_page.py`.

The CPU's identity chooses the formulas, and the program holds the encodings of their events, so they need no vendor
tables. A CPU that it does not know gets only what the kernel's own events guarantee. Where a cell has several formulas,
the first whose events open is used. No formula has been checked on real hardware. The last column says what has been
done:

| verified | meaning |
|---|---|
| rig | It has a value on a simulated machine of this family |
| guest | Linux's own driver for this family opens and schedules its events, under QEMU |
| related | It has a value on a simulated machine borrowed from a related family |

Each named event's encoding is compared with the vendor's tables, where those have it. AMD's links are counted only on
a machine with two sockets.

Intel's transaction events and the energy events come from the kernel. They exist only where the host has the feature,
and are checked only on the rig.

The cache series count demand misses, which a program waits for, and leave out prefetches where the CPU can.
Intel and POWER count loads, AMD and Arm loads and stores; Arm's level 2 includes instruction fetches.
So compare them between hosts of one vendor.
"""


@dataclass(frozen=True)
class Family:
    title: str
    cpu_ids: tuple[str, ...]  # One of each model.
    core_pmu: str = ""
    rig_machine: str = ""
    rig_lacks: tuple[str, ...] = ()  # Globs of the series whose events the simulated machine does not have.
    counted_in_guest: tuple[str, ...] = ()  # Globs of the series that tests/guests opens.


def intel(*models: str) -> tuple[str, ...]:
    return tuple(f"GenuineIntel-6-{model}" + ("" if "-" in model else "-0") for model in models)


def amd(family_and_model: str) -> tuple[str, ...]:
    return (f"AuthenticAMD-{family_and_model}-0",)


def arm(*midrs: int) -> tuple[str, ...]:
    return tuple(f"{midr:#018x}" for midr in midrs)


IN_GUESTS = ("instructions_per_cycle",)
IN_X86_GUESTS = (*IN_GUESTS, "cycles_per_second", "instructions_per_second", "cpu_frequency_hertz", "branch*",
                 "l1d_misses_per_instruction", "l2_misses_per_instruction", "topdown_*_ratio")
FAMILIES = (
    Family("Intel Haswell and Broadwell servers", intel("3F", "4F"), counted_in_guest=IN_X86_GUESTS),
    Family("Intel Skylake and Cascade Lake servers", intel("55-4", "55-7"), rig_machine="skylakex-2s",
           counted_in_guest=IN_X86_GUESTS),
    Family("Intel Ice Lake servers", intel("6A"), counted_in_guest=IN_X86_GUESTS),
    Family("Intel Sapphire Rapids and Emerald Rapids", intel("8F", "CF"), rig_machine="sapphirerapids-2s",
           rig_lacks=("cycles_per_elision",), counted_in_guest=IN_X86_GUESTS),
    Family("Intel Granite Rapids", intel("AD"), rig_machine="graniterapids-2s",
           rig_lacks=("cycles_per_elision", "*_watts")),
    Family("Intel Sierra Forest", intel("AF"), counted_in_guest=IN_X86_GUESTS),
    Family("Intel Clearwater Forest", intel("DD")),
    Family("Intel Haswell and Broadwell clients", intel("3C", "3D")),
    Family("Intel Skylake to Comet Lake clients", intel("5E")),
    Family("Intel Ice Lake, Tiger Lake and Rocket Lake clients", intel("7E", "8C", "A7")),
    Family("Intel Alder Lake and Raptor Lake, performance cores", intel("97"), "cpu_core", "alderlake",
           rig_lacks=("transaction_*", "cycles_per_transaction", "cycles_per_elision", "dram_power_watts"),
           counted_in_guest=IN_X86_GUESTS),
    Family("Intel Alder Lake and Raptor Lake, efficiency cores", intel("97"), "cpu_atom", "alderlake",
           rig_lacks=("dram_power_watts",), counted_in_guest=IN_X86_GUESTS),
    Family("Intel Meteor Lake, performance cores", intel("AA"), "cpu_core"),
    Family("Intel Meteor Lake, efficiency cores", intel("AA"), "cpu_atom"),
    Family("Intel Lunar, Arrow and Panther Lake, performance cores", intel("BD", "C6", "CC"), "cpu_core"),
    Family("Intel Lunar, Arrow and Panther Lake, efficiency cores", intel("BD", "C6", "CC"), "cpu_atom"),
    Family("Unknown Intel CPUs", intel("FE")),
    Family("AMD EPYC, Zen 2", amd("23-31")),
    Family("AMD EPYC, Zen 3", amd("25-1")),
    Family("AMD EPYC, Zen 4", amd("25-11"), rig_machine="amdzen4-2s", counted_in_guest=IN_X86_GUESTS),
    Family("AMD EPYC, Zen 5", amd("26-2"), rig_machine="amdzen5-2s"),
    Family("AMD Zen 6", amd("26-50")),
    Family("Arm Neoverse N1: Graviton 2, Altra", arm(0x413fd0c1), counted_in_guest=IN_GUESTS),
    Family("Arm Neoverse V1: Graviton 3", arm(0x411fd401)),
    Family("Arm Neoverse N2 before r0p3: Cobalt 100", arm(0x410fd490, 0x6d0fd490), rig_machine="neoverse-n2"),
    Family("Arm Neoverse V2 and later N2: Graviton 4, Axion, Grace", arm(0x410fd4f1, 0x410fd493),
           rig_machine="graviton4-guest"),
    Family("Arm Neoverse N3 and V3", arm(0x410fd8e0, 0x410fd840)),
    Family("AmpereOne", arm(0xc00fac30, 0xc00fac40)),
    Family("Other Arm CPUs with PMUv3", arm(0x410fdff0)),
    Family("POWER8", ("0x004d1202",)),
    Family("POWER9", ("0x004e1202",), rig_machine="power9-2s", rig_lacks=("dram_*",),
           counted_in_guest=(*IN_GUESTS, "transaction_*", "cycles_per_transaction")),
    Family("POWER10", ("0x00801202",), rig_machine="power10-2s"),
)


def read_rows(*paths: Path) -> list[Row]:
    return [row for path in paths for row in json.loads(path.read_text())]


CPUS = read_rows(EVENTS / "cpus.json")
GENERIC_ROWS = read_rows(EVENTS / "generic.json")
FAMILY_ROWS = read_rows(*sorted(EVENTS.glob("portable/*.json")))
SERIES = {row["MetricName"]: row for row in read_rows(EVENTS / "series.json") if "MetricName" in row}


def matches(name: str, globs: tuple[str, ...] | list[str] | str) -> bool:
    return any(fnmatchcase(name.lower(), glob.lower()) for glob in ([globs] if isinstance(globs, str) else globs))


def identify(cpu_id: str) -> Row:
    """Its row of cpus.json. An id that is not x86's must be an Arm CPU's if it is unknown."""
    unknown = {"Model": "arm64/unknown" if cpu_id.startswith("0x") else "x86/unknown"}
    return next((row for row in CPUS if matches(cpu_id, row["Ids"])), unknown)


def applies(row: Row, cpu_id: str, core_pmu: str) -> bool:
    cpu = identify(cpu_id)
    names = [cpu["Model"], *cpu.get("Traits", []), cpu.get(core_pmu, cpu["Model"])]
    is_vendors = matches(cpu_id.partition("-")[0], row.get("Vendor", "*"))
    return is_vendors and any(matches(name, row.get("Models", "*")) for name in names)


def rows_tried(series: str, cpu_id: str, core_pmu: str) -> list[Row]:
    """The family's own rows if it has any, else the generic ones, up to the first that ends the search."""
    for rows in (FAMILY_ROWS, GENERIC_ROWS):
        found = [row for row in rows if matches(series, row["MetricName"]) and applies(row, cpu_id, core_pmu)]
        if found:
            end = next((index for index, row in enumerate(found) if "Unavailable" in row), len(found))
            return found[:max(end, 1)]
    raise LookupError(f"no row says how {cpu_id} measures {series}, or why it cannot")


def has_formula(series: str, family: Family) -> bool:
    return "MetricExpr" in rows_tried(series, family.cpu_ids[0], family.core_pmu)[0]


def verified_on_rig(family: Family) -> set[str]:
    return {series for series in SERIES
            if family.rig_machine and has_formula(series, family) and not matches(series, family.rig_lacks)}


def describe(row: Row) -> str:
    if "Unavailable" in row:
        return f"None: {row['Unavailable']}"
    return "`" + str(row["MetricExpr"]).replace("\\", "") + "`"


def formula_cell(series: str, family: Family) -> str:
    cells = {"<br>".join(map(describe, rows_tried(series, cpu_id, family.core_pmu))) for cpu_id in family.cpu_ids}
    if len(cells) > 1:
        raise ValueError(f"the models of '{family.title}' differ in {series}: split the family")
    return cells.pop()


def verified_cell(series: str, family: Family) -> str:
    if not has_formula(series, family):
        return ""
    ways = {"rig": series in verified_on_rig(family), "guest": matches(series, family.counted_in_guest)}
    return ", ".join(way for way, done in ways.items() if done) or "related"


def render() -> str:
    lines = [INTRODUCTION, "## Meanings", "", "| group | series, after `pmu_` | meaning |", "|---|---|---|"]
    lines += [f"| `{row['MetricGroup']}` | `{name}` | {row['BriefDescription']} |" for name, row in SERIES.items()]
    for family in FAMILIES:
        lines += ["", f"## {family.title}", "", "| series | formula | verified |", "|---|---|---|"]
        lines += [f"| `{name}` | {formula_cell(name, family)} | {verified_cell(name, family)} |" for name in SERIES]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
