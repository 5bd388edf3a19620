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

Where a cell has several formulas, the first whose events exist is used; after the last, the kernel's generic events
are tried. No formula has been checked on real hardware. The last column says what has been done:

| verified | meaning |
|---|---|
| rig | It has a value on a simulated machine of this family, equal to the vendor's metric if there is one |
| guest | Linux's own driver for this family opens and schedules its events, under QEMU |
| tables | Its events resolve against this family's tables, on a simulated machine borrowed from a related family |

Intel's transaction events and the energy events come from the kernel, not from the tables. They exist only where the
host has the feature, and are checked only on the rig.

The cache series count demand misses, which a program waits for, and leave out prefetches where the CPU can.
Intel and POWER count loads, AMD and Arm loads and stores; Arm's level 2 includes instruction fetches.
So compare them between hosts of one vendor.
"""


@dataclass(frozen=True)
class Family:
    title: str
    models: tuple[str, ...]
    core_pmu: str = ""
    rig_machine: str = ""
    rig_lacks: tuple[str, ...] = ()  # Globs of the series whose events the simulated machine does not have.
    counted_in_guest: tuple[str, ...] = ()  # Globs of the series that tests/guests opens.


def x86(*names: str) -> tuple[str, ...]:
    return tuple(f"x86/{name}" for name in names)


IN_GUESTS = ("instructions_per_cycle",)
FAMILIES = (
    Family("Intel Haswell and Broadwell servers", x86("haswellx", "broadwellx")),
    Family("Intel Skylake and Cascade Lake servers", x86("skylakex", "cascadelakex"), rig_machine="skylakex-2s"),
    Family("Intel Ice Lake servers", x86("icelakex")),
    Family("Intel Sapphire Rapids and Emerald Rapids", x86("sapphirerapids", "emeraldrapids"),
           rig_machine="sapphirerapids-2s", rig_lacks=("cycles_per_elision",)),
    Family("Intel Granite Rapids", x86("graniterapids")),
    Family("Intel Sierra Forest", x86("sierraforest")),
    Family("Intel Haswell and Broadwell clients", x86("haswell", "broadwell")),
    Family("Intel Skylake to Comet Lake clients", x86("skylake")),
    Family("Intel Ice Lake, Tiger Lake and Rocket Lake clients", x86("icelake", "tigerlake", "rocketlake")),
    Family("Intel Alder Lake and Raptor Lake, performance cores", x86("alderlake"), "cpu_core", "alderlake",
           rig_lacks=("transaction_*", "cycles_per_transaction", "cycles_per_elision", "dram_power_watts")),
    Family("Intel Alder Lake and Raptor Lake, efficiency cores", x86("alderlake"), "cpu_atom", "alderlake",
           rig_lacks=("dram_power_watts",)),
    Family("Intel Meteor Lake, performance cores", x86("meteorlake"), "cpu_core"),
    Family("Intel Meteor Lake, efficiency cores", x86("meteorlake"), "cpu_atom"),
    Family("Intel Lunar Lake, performance cores", x86("lunarlake"), "cpu_core"),
    Family("Intel Lunar Lake, efficiency cores", x86("lunarlake"), "cpu_atom"),
    Family("AMD Zen 2", x86("amdzen2")),
    Family("AMD Zen 3", x86("amdzen3")),
    Family("AMD Zen 4", x86("amdzen4"), rig_machine="amdzen4-2s"),
    Family("AMD Zen 5", x86("amdzen5")),
    Family("x86 without vendor tables", x86("unknown")),
    Family("Arm Neoverse N1", ("arm64/arm/neoverse-n1",), counted_in_guest=IN_GUESTS),
    Family("Arm Neoverse N2 and V2", ("arm64/arm/neoverse-n2-v2",), rig_machine="neoverse-n2"),
    Family("Arm Neoverse V1", ("arm64/arm/neoverse-v1",)),
    Family("AmpereOne", ("arm64/ampere/ampereone", "arm64/ampere/ampereonex")),
    Family("Other Arm CPUs with PMUv3", ("arm64/unknown",)),
    Family("POWER8", ("powerpc/power8",)),
    Family("POWER9", ("powerpc/power9",), rig_machine="power9-2s", rig_lacks=("dram_*",),
           counted_in_guest=(*IN_GUESTS, "transaction_*", "cycles_per_transaction")),
    Family("POWER10", ("powerpc/power10",)),
)


def read_rows(*paths: Path) -> list[Row]:
    return [row for path in paths for row in json.loads(path.read_text())]


GENERIC_FILE = EVENTS / "portable/generic.json"
GENERIC_ROWS = read_rows(GENERIC_FILE)
FAMILY_ROWS = read_rows(*sorted(set(EVENTS.glob("portable/*.json")) - {GENERIC_FILE}))
SERIES = {row["MetricName"]: row for row in read_rows(EVENTS / "series.json") if "MetricName" in row}


def matches(name: str, globs: tuple[str, ...] | list[str]) -> bool:
    return any(fnmatchcase(name.lower(), glob.lower()) for glob in globs)


def applies(row: Row, model: str) -> bool:
    return matches(model, row.get("Models", ["*"]))


def rows_tried(series: str, model: str, core_pmu: str) -> list[Row]:
    """The family's own rows if it has any, else the generic ones, up to the first that ends the search."""
    for rows in (FAMILY_ROWS, GENERIC_ROWS):
        found = [row for row in rows
                 if row["MetricName"] == series and applies(row, model) and row.get("Unit", core_pmu) == core_pmu]
        if found:
            end = next((index for index, row in enumerate(found) if "Unavailable" in row), len(found))
            return found[:max(end, 1)]
    raise LookupError(f"no row says how {model} measures {series}, or why it cannot")


def has_formula(series: str, model: str, core_pmu: str) -> bool:
    return "MetricExpr" in rows_tried(series, model, core_pmu)[0]


def verified_on_rig(family: Family) -> set[str]:
    return {series for series in SERIES
            if has_formula(series, family.models[0], family.core_pmu) and not matches(series, family.rig_lacks)
            if family.rig_machine}


def describe(row: Row) -> str:
    if "Unavailable" in row:
        return f"None: {row['Unavailable']}"
    return "`" + str(row["MetricExpr"]).replace("\\", "") + "`"


def formula_cell(series: str, family: Family) -> str:
    cells = {"<br>".join(map(describe, rows_tried(series, model, family.core_pmu))) for model in family.models}
    if len(cells) > 1:
        raise ValueError(f"the models of '{family.title}' differ in {series}: split the family")
    return cells.pop()


def verified_cell(series: str, family: Family) -> str:
    if not has_formula(series, family.models[0], family.core_pmu):
        return ""
    ways = {"rig": series in verified_on_rig(family), "guest": matches(series, family.counted_in_guest)}
    return ", ".join(way for way, done in ways.items() if done) or "tables"


def render() -> str:
    lines = [INTRODUCTION, "## Meanings", "", "| group | series, after `pmu_` | meaning |", "|---|---|---|"]
    lines += [f"| `{row['MetricGroup']}` | `{name}` | {row['BriefDescription']} |" for name, row in SERIES.items()]
    for family in FAMILIES:
        lines += ["", f"## {family.title}", "", "| series | formula | verified |", "|---|---|---|"]
        lines += [f"| `{name}` | {formula_cell(name, family)} | {verified_cell(name, family)} |" for name in SERIES]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
