"""Reads Prometheus's text format."""

import re
from dataclasses import dataclass

LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
SAMPLE = re.compile(rf'(?P<name>[\w:]+)(?:\{{(?P<labels>(?:{LABEL.pattern},?)*)\}})? (?P<value>\S+)(?: -?\d+)?')


@dataclass(frozen=True)
class Sample:
    name: str
    labels: dict[str, str]
    value: float


def unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], text)


class Scrape:
    """One exposition. Its look-ups take a series name and any of the labels, so `name` is free to be a label."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.samples: list[Sample] = []
        self.help: dict[str, str] = {}
        self.types: dict[str, str] = {}
        for line in text.split("\n"):
            if comment := re.fullmatch(r"# (HELP|TYPE) (\S+) ?(.*)", line):
                (self.help if comment[1] == "HELP" else self.types)[comment[2]] = unescape(comment[3])
            elif line and not line.startswith("#"):
                sample = SAMPLE.fullmatch(line)
                assert sample, f"not a sample: {line!r}"
                labels = {key: unescape(value) for key, value in LABEL.findall(sample["labels"] or "")}
                self.samples.append(Sample(sample["name"], labels, float(sample["value"])))
        self.names = {sample.name for sample in self.samples}

    def __contains__(self, series: str) -> bool:
        return series in self.names

    def find(self, series: str, /, **labels: str) -> list[Sample]:
        return [sample for sample in self.samples if sample.name == series and labels.items() <= sample.labels.items()]

    def value(self, series: str, /, **labels: str) -> float:
        """The value of the only sample that matches."""
        found = self.find(series, **labels)
        assert len(found) == 1, f"{len(found)} samples of {series} have {labels}; reasons: {self.reasons(series)}"
        return found[0].value

    def total(self, series: str, /, **labels: str) -> float:
        """The sum of the samples that match, of which there must be some."""
        found = self.find(series, **labels)
        assert found, f"no sample of {series} has {labels}; reasons: {self.reasons(series)}"
        return sum(sample.value for sample in found)

    def reasons(self, series: str) -> set[str]:
        """Why the series is unavailable."""
        return {sample.labels["reason"] for sample in self.find("pmu_metric_unavailable", metric=series)}
