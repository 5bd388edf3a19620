"""The PromQL of the dashboards. Ratios are always sums over sums, as config/prometheus/rules.yml explains."""

from dataclasses import dataclass, replace

STEP = "[$__rate_interval]"
WHOLE_RANGE = "[$__range]"


@dataclass(frozen=True)
class Queries:
    """Queries over what the dashboard's variables select, with a result for each value of the labels in `by`."""

    matchers: str
    by: str = ""
    span: str = STEP
    cgroups: bool = False

    def per(self, labels: str) -> "Queries":
        return replace(self, by=labels)

    def over_whole_range(self) -> "Queries":
        """The same answer at every step of a graph, and in a table."""
        return replace(self, span=f"{WHOLE_RANGE} @ end()")

    def select(self, series: str, *matchers: str) -> str:
        return f"{series}{{{', '.join((self.matchers, *matchers))}}}"

    def rate(self, name: str) -> str:
        """A graph takes the gauge: a counter moves once a window, so its rate over a few scrapes would jump."""
        if self.span == STEP:
            return self._sum(f"avg_over_time({self.select(self._series(name + '_per_second'))}{STEP})")
        return self._sum(f"{self._counter_rate(name)} / on (job, instance) group_left () {self._covered_share()}")

    def watts(self, name: str) -> str:
        return self._sum(f"avg_over_time({self.select(self._series(name + '_watts'))}{self.span})")

    def ipc(self) -> str:
        instructions, cycles = self._counter_rate("instructions"), self._counter_rate("cycles")
        return f"{self._sum(f'{instructions} and {cycles}')} / ({self._sum(f'{cycles} and {instructions}')} > 0)"

    def ratio(self, name: str, *matchers: str, among: str = "") -> str:
        """`among` names another metric, whose weight it is then a share of."""
        numerator = self._part("numerator", name, matchers)
        return f"{numerator} / ({self._part('denominator', among or name, matchers)} > 0)"

    def per_thousand_instructions(self, name: str) -> str:
        return f"1000 * {self.ratio(name + '_per_instruction')}"

    def _part(self, part: str, name: str, matchers: tuple[str, ...]) -> str:
        record = f"{'cgroup' if self.cgroups else 'instance'}:pmu_ratio_part:sum"
        selector = self.select(record, f'part="{part}"', f'metric="{self._series(name)}"', *matchers)
        return self._sum(f"sum_over_time({selector}{self.span})")

    def _counter_rate(self, name: str) -> str:
        return f"rate({self.select(self._series(name + '_total'))}{self.span})"

    def _covered_share(self) -> str:
        """Each host's seconds of counting for each second of the span, by which a counter's rate becomes exact.

        A cgroup's own labels are not on this series. The sum joins the series of a target that has been relabelled,
        as when its pod was replaced.
        """
        of_hosts = [matcher for matcher in self.matchers.split(", ") if matcher.startswith(("job=", "instance="))]
        seconds = f"pmu_window_seconds_total{{{', '.join(of_hosts)}}}"
        return f"(sum by (job, instance) (rate({seconds}{self.span})) > 0)"

    def _series(self, name: str) -> str:
        return f"pmu_cgroup_{name}" if self.cgroups else f"pmu_{name}"

    def _sum(self, vector: str) -> str:
        if "workload" in self.by:
            vector = _name_workloads(vector)
        return f"sum by ({self.by}) ({vector})" if self.by else f"sum({vector})"


def _name_workloads(vector: str) -> str:
    """Adds `workload`: a pod, a Slurm job or a cgroup's path. The last two win, in case targets have a `pod` label."""
    pods = f'label_join({vector}, "workload", "/", "namespace", "pod")'
    jobs = f'label_replace({pods}, "workload", "job $1", "slurm_job", "(.+)")'
    return f'label_replace({jobs}, "workload", "$1", "cgroup", "(.+)")'


def labelled(vector: str, label: str, value: str) -> str:
    return f'label_replace({vector}, "{label}", "{value}", "", "")'
