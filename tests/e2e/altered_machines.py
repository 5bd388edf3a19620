"""Simulated machines with random faults, and what is still true on them."""

from __future__ import annotations

import copy
import dataclasses
import json
import random
import shutil
from collections.abc import Callable
from pathlib import Path

import rig
from portable_truths import IN_TRANSACTION, TRUTHS, Counts, Truth
from rates import Event, Rates
from rig import Json

from model_machines import MORE_ARM_EVENTS, TABLES, description, pmu_of, save

# A working machine can leave these at 0 for long, so a zero is the truth and no lie.
MAY_BE_ZERO = {
    "x86": {IN_TRANSACTION, 3 << 32 | 0x3C, 0x01C8, 0x01C9, 0x10AD, 0x1000060A0},
    "powerpc": {0x10060, 0x2E012, 0x2094},
}
# Where a series has a second formula, the rig's rates must agree with the first, as they do on hardware.
GOLDEN_COVE_RATES = {"0x019c": [0.9, 0.15], "0x02a4": [1.8, -0.2]}
AGREEING_RATES: dict[str, dict[str, Json]] = {
    "skylakex-2s": {"cpu": {"0x023c": [0.003, 0], "0x010d": [0.02, 0], "0x20010d": [0.04, 0]}},
    "sapphirerapids-2s": {"cpu": GOLDEN_COVE_RATES},
    "alderlake": {"cpu_core": GOLDEN_COVE_RATES, "cpu_atom": {"0x0300": [1.1 / 1.203, -0.05]}},
}


def inputs_of(truth: Truth, rates: Rates, core_pmu: str) -> set[Event]:
    counts = Counts(rates, core_pmu, range(len(rates.machine.cpus)))
    try:
        truth(counts)
    except ZeroDivisionError:
        pass
    return {dataclasses.replace(event, kernel_only=False) for event in counts.asked}


def set_rate(spec: Json, event: Event, rate: float) -> None:
    pmu = pmu_of(spec, event.pmu)
    synonyms = {int(alias, 16): int(config, 16) for alias, config in pmu.get("same", {}).items()}
    config = synonyms.get(event.config, event.config)
    others = {key: value for key, value in pmu.get("rates", {}).items() if rig.encode(pmu, key) != config}
    pmu["rates"] = others | {hex(config): rate}


class AlteredMachine:
    """`shown` is the machine that the program gets, and `true` the one whose counts it should report."""

    def __init__(self, name: str, seed: int, folder: Path) -> None:
        self.name, self.folder = name, folder
        self.dice = random.Random(f"{name} {seed}")
        self.true = description(name)
        for pmu, rates in AGREEING_RATES.get(name, {}).items():
            pmu_of(self.true, pmu)["rates"] |= rates
        if name == "neoverse-n2":
            self.true["pmus"][0]["events"] |= MORE_ARM_EVENTS
        self.shown = copy.deepcopy(self.true)
        self.shape = rig.Options()
        self.missing_pmus: set[str] = set()
        self.altered_events: set[Event] = set()
        self.flags: list[str] = []
        self.story: list[str] = []

    def alter_at_random(self) -> None:
        # The shape comes first, as it decides which events the series need.
        steps: list[Callable[[], None]] = [
            self.take_cpus_offline, self.zero_events, self.refuse_events, self.remove_a_pmu,
            self.dice.choice([self.remove_tables, self.age_tables, self.renew_tables]),
        ]
        if self.true["tables"].startswith("x86") and "atom_cores" not in self.true["topology"]:
            steps.insert(0, self.add_dies)
        for index in sorted(self.dice.sample(range(len(steps)), self.dice.randint(1, 3))):
            steps[index]()

    def true_machine(self) -> rig.Machine:
        (self.folder / "true").mkdir(exist_ok=True)
        return rig.Machine(str(save(self.true, self.folder / "true")), self.shape)

    def options(self) -> Json:
        return dataclasses.asdict(self.shape) | {"without": tuple(sorted(self.missing_pmus))}

    def touches(self, inputs: set[Event]) -> bool:
        return any(event in self.altered_events or event.pmu in self.missing_pmus for event in inputs)

    def add_dies(self) -> None:
        self.shape = dataclasses.replace(self.shape, cores=4, dies=self.dice.choice([2, 4]))
        self.story.append(f"{self.shape.dies} dies")

    def take_cpus_offline(self) -> None:
        offline = rig.format_list(self.dice.sample(range(len(self.true_machine().cpus)), self.dice.randint(1, 3)))
        self.shape = dataclasses.replace(self.shape, offline=offline)
        self.story.append(f"CPUs {offline} offline")

    def zero_events(self) -> None:
        for event in self._pick_events("stays 0"):
            set_rate(self.shown, event, 0)
            # A socket has more links than lead to the other one, so any one of them may be unused.
            if event.pmu == "amd_df" or event.config in MAY_BE_ZERO.get(self.true["tables"].split("/")[0], ()):
                set_rate(self.true, event, 0)

    def refuse_events(self) -> None:
        for event in self._pick_events("is refused"):
            pmu = pmu_of(self.shown, event.pmu)
            if "cpu-cycles" in pmu.get("events", ()) and event.config == rig.encode(pmu, "cpu-cycles"):
                self.shown["nmi_watchdog"] = 0  # Linux turns it off when it cannot count cycles.
            if pmu["driver"] != "free":
                pmu["refused"] = [*pmu.get("refused", []), f"{event.config:#x}/{2**64 - 1:#x}"]
                continue
            # Such a driver takes just the events that it lists.
            gone = [name for name in pmu["events"] if "." not in name and rig.encode(pmu, name) == event.config]
            for table in ("events", "rates"):
                pmu[table] = {key: value for key, value in pmu.get(table, {}).items() if key.split(".")[0] not in gone}

    def remove_a_pmu(self) -> None:
        # A hybrid's driver makes both core PMUs or none.
        names = {event.pmu for event in self._events()} - {"cpu_core", "cpu_atom"}
        names |= {pmu["name"] for pmu in self.true["pmus"] if pmu["driver"] == "msr"}
        self.missing_pmus.add(name := self.dice.choice(sorted(names)))
        self.story.append(f"no {name} PMU")

    def remove_tables(self) -> None:
        self.flags.append("--path.tables=")
        self.story.append("no tables")

    def age_tables(self) -> None:
        """Older tables lack the CPU, or its uncore, its metrics and some of its events."""
        model = self._copy_tables()
        if self.dice.random() < 0.3:
            self._edit_mapfile(lambda line: "")
            self.story.append("tables that lack the CPU")
            return
        for path in model.glob("uncore*"):
            path.unlink()
        self._edit_rows(model, lambda rows: [
            row for row in rows if "MetricName" not in row and self.dice.random() < 0.7])
        self.story.append("tables with fewer events")

    def renew_tables(self) -> None:
        """Newer tables move the CPU to another folder, rename some events, and give metrics other units."""
        def renew(row: Json) -> Json:
            if "EventName" in row and self.dice.random() < 0.3:
                return row | {"EventName": row["EventName"] + "_v2"}
            return row | {"ScaleUnit": "1000M/sec"} if "MetricExpr" in row else row

        model = self._copy_tables()
        self._edit_rows(model, lambda rows: list(map(renew, rows)))
        model.rename(model.with_name("successor"))
        self._edit_mapfile(lambda line: line.replace(f"{model.name},", "successor,"))
        self.story.append("newer tables")

    def _events(self) -> list[Event]:
        with Rates(self.true_machine()) as rates:
            events = {event for core_pmu, truths in TRUTHS[self.name].items() for truth in truths.values()
                      for event in inputs_of(truth, rates, core_pmu)}
        return sorted(events, key=dataclasses.astuple)

    def _pick_events(self, fate: str) -> list[Event]:
        events = self.dice.sample(self._events(), self.dice.randint(1, 3))
        self.altered_events.update(events)
        self.story += [f"{event.pmu} {event.config:#x} {fate}" for event in events]
        return events

    def _copy_tables(self) -> Path:
        """Only this CPU's, with what its architecture shares."""
        architecture = self.true["tables"].split("/")[0]
        model: Path = self.folder / "arch" / self.true["tables"]
        shutil.copytree(TABLES / self.true["tables"], model)
        for path in filter(Path.is_file, (TABLES / architecture).iterdir()):
            shutil.copy(path, self.folder / "arch" / architecture)
        self.flags.append(f"--path.tables={self.folder / 'arch'}")
        return model

    def _edit_mapfile(self, change: Callable[[str], str]) -> None:
        """The lines of this CPU's folder. The others go, as their folders were not copied."""
        architecture, folder = self.true["tables"].split("/", 1)
        path = self.folder / "arch" / architecture / "mapfile.csv"
        header, *lines = path.read_text().splitlines(keepends=True)
        path.write_text(header + "".join(change(line) for line in lines if f",{folder}," in line))

    @staticmethod
    def _edit_rows(model: Path, change: Callable[[list[Json]], list[Json]]) -> None:
        for path in sorted(model.glob("*.json")):
            if isinstance(rows := json.loads(path.read_text()), list):
                path.write_text(json.dumps(change(rows)))
