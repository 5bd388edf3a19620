"""Reads the vendors' tables, and evaluates their formulas on a simulated machine's true rates."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import rig
from rates import Event, Rates
from rig import Json

TOKEN = re.compile(r"(?P<number>\d+\.?\d*(?:e\d+)?\b(?![\w.@]))|(?P<name>#?(?:[\w.:@]|\\.)+)|(?P<operator>\S)")
PYTHON_OPERATORS = {"&": "and", "|": "or"}
KEYWORDS = ("if", "else", "min", "max")
TERM_OF_KEY = {
    "EventCode": "event", "UMask": "umask", "CounterMask": "cmask", "Invert": "inv", "EdgeDetect": "edge",
    "AnyThread": "any", "PortMask": "ch_mask", "FCMask": "fc_mask", "EnAllCores": "enallcores",
    "EnAllSlices": "enallslices", "SliceId": "sliceid", "ThreadMask": "threadmask",
}
PMU_OF_UNIT = {"l3pmc": "amd_l3", "upi ll": "uncore_upi"}
# Intel's tables have made-up codes for these.
FIXED_EVENTS = {
    "inst_retired.any": "event=0xc0", "cpu_clk_unhalted.thread": "event=0x3c", "cpu_clk_unhalted.core": "event=0x3c",
    "cpu_clk_unhalted.thread_any": "event=0x3c,any=1", "cycles": "event=0x3c",
}


@dataclass(frozen=True)
class Metric:
    name: str
    pmu: str | None
    groups: frozenset[str]
    expression: str
    scale: float


def read_metrics(directory: Path) -> list[Metric]:
    """The metrics of one model. Arm's tables refer to standard ones kept at the top of the architecture."""
    top = next(parent for parent in directory.parents if (parent / "mapfile.csv").exists())
    standard = {row["MetricName"].lower(): row for row in read_rows(top) if "MetricName" in row}
    metrics = {}
    for row in read_rows(directory):
        row = standard.get(row.get("ArchStdEvent", "").lower(), {}) | row
        if "MetricName" in row:
            pmu = row["Unit"] if row.get("Unit", "").startswith("cpu_") else None
            groups = frozenset(row.get("MetricGroup", "").lower().split(";"))
            number = re.match(r"[\d.]+(e-?\d+)?", row.get("ScaleUnit", ""), re.IGNORECASE)
            scale = float(number[0]) if number else 1
            metrics[row["MetricName"], pmu or ""] = Metric(row["MetricName"], pmu, groups, row["MetricExpr"], scale)
    return [metrics[key] for key in sorted(metrics)]


def read_rows(directory: Path) -> list[Json]:
    tables = [json.loads(path.read_text()) for path in sorted(directory.glob("*.json"))]
    return [row for table in tables if isinstance(table, list) for row in table]


def names_in(expression: str) -> list[str]:
    return [token["name"].replace("\\", "") for token in TOKEN.finditer(expression) if token["name"]]


def evaluate(expression: str, value_of: Callable[[str], float]) -> float:
    """perf's expressions are Python's, but for their names and logical operators."""
    def translate(token: re.Match[str]) -> str:
        if token["name"] and token["name"] not in KEYWORDS:
            return "value_of({!r})".format(token["name"].replace("\\", ""))
        return PYTHON_OPERATORS.get(token[0], token[0])

    return float(eval(TOKEN.sub(translate, expression), {"value_of": value_of}))


def pmu_of_row(row: Json) -> str:
    unit = row.get("Unit", "cpu").lower()
    return str(unit if unit.startswith("cpu") else PMU_OF_UNIT.get(unit, f"uncore_{unit}"))


def terms_of_row(row: Json) -> str:
    terms = [f"{term}={row[key].split(',')[0]}" for key, term in TERM_OF_KEY.items() if key in row]
    terms.append(f"config1={row.get('MSRValue', 0)}")
    return ",".join([*terms, *filter(None, [row.get("Filter")])])


class Formulas:
    """One core type's vendor metrics over the whole machine: as perf evaluates them, but for `mends`.

    A mend gives the true value of a metric, or the true count of an event as a formula spells it.
    """

    def __init__(self, tables: Path, rates: Rates, seconds: float, core_pmu: str, mends: Mapping[str, Mend]) -> None:
        self.rates, self.machine, self.seconds, self.mends = rates, rates.machine, seconds, mends
        self.core_pmu = core_pmu or "cpu"
        directory = tables / self.machine.spec["tables"]
        self.metrics = {metric.name: metric for metric in read_metrics(directory) if metric.pmu in (None, core_pmu)}
        self._rows = {row["EventName"].lower(): row for row in read_rows(directory) if "EventName" in row
                      and (pmu_of_row(row) == self.core_pmu or not pmu_of_row(row).startswith("cpu"))}
        self._values: dict[str, float] = {}

    def is_mended(self, name: str) -> bool:
        """Whether it has a mend, or anything that its formula refers to has."""
        inputs = names_in(self.metrics[name].expression) if name in self.metrics else []
        return name in self.mends or any(map(self.is_mended, inputs))

    def value(self, name: str) -> float:
        if name not in self._values:
            self._values[name] = self.mends[name](self) if name in self.mends else self.unmended(name)
        return self._values[name]

    def unmended(self, name: str) -> float:
        if name in self.metrics:
            return evaluate(self.metrics[name].expression, self.value)
        online = self.machine.online
        cores = len({cpu.core for cpu in online})
        literals: dict[str, float] = {
            "duration_time": self.seconds, "tsc": self.rates.tsc_hertz * len(online) * self.seconds,
            "#smt_on": cores < len(online), "#core_wide": 1, "#has_pmem": 0, "#num_cpus_online": len(online),
            "#num_dies": len({cpu.die for cpu in online}),
        }
        return literals[name.lower()] if name.lower() in literals else self.rate(name) * self.seconds

    def rate(self, event: str) -> float:
        """Per second, on all its counters together."""
        return sum(self.rates.each(self.encode(event)))

    def mean_rate(self, event: str) -> float:
        """Per second, on one of its counters."""
        return self.rate(event) / len(self.rates.each(self.encode(event)))

    def encode(self, text: str) -> Event:
        """NAME, NAME@TERMS@ or PMU@NAME,TERMS@. Terms that repeat are ORed."""
        head, terms, *_ = [*text.lower().split("@"), ""]
        if head in self._rows or not terms:
            pmu, terms = pmu_of_row(self._rows.get(head, {})), f"{head},{terms}".rstrip(",")
        else:
            pmu = head if head == "cpu" or self.rates.boxes(head) else f"uncore_{head}"
        pmu = self.core_pmu if pmu == "cpu" else pmu
        spec = self.rates.boxes(pmu)[0].spec
        name, _, others = terms.partition(",")
        named = FIXED_EVENTS.get(name) or (terms_of_row(self._rows[name]) if name in self._rows else None)
        named = named or spec.get("events", {}).get(name, name)
        config, config1, _ = rig.encode_terms(spec, f"{named},{others}".rstrip(","))
        return Event(pmu, config, config1)


Mend = Callable[[Formulas], float]
