"""What counting per cgroup costs: for each context switch, and for each window beside perf stat."""

import contextlib
import os
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cgroup_tree import CgroupTree, find_hierarchy, own_cgroups
from harness import Program

from measuring import MICRO, MILLI, PERF, TOOLS, Scraper, cpu_seconds, require, running, workload_nanoseconds
from report import Targets, print_table

MODES = ("bpf", "kernel")
SCHEDULER_EVENTS = ("context-switches", "cpu-migrations", "page-faults", "major-faults")
MORE_EVENTS = ("minor-faults", "alignment-faults", "emulation-faults", "cgroup-switches")
# Modifiers make different events of one, without tracepoints, which take long to close.
MANY_EVENTS = tuple(name + modifier for modifier in ("", ":u", ":k", ":uk") for name in SCHEDULER_EVENTS + MORE_EVENTS)
WINDOW_MILLISECONDS = 250
ROUNDS = 5


class SwitchCost(NamedTuple):
    """Nanoseconds. `host` is with the same events counted for the host alone; the modes add to that."""

    events: int
    host: float
    added_by_bpf: float
    added_by_kernel: float


class WindowCost(NamedTuple):
    """Microseconds."""

    cgroups: int
    bpf: float
    kernel: float
    perf: float


def cpu_per_window(pid: int) -> float:
    windows = 4
    shares_of_a_cpu = []
    for _ in range(ROUNDS):
        cpu_before, before = cpu_seconds(pid), time.monotonic()
        time.sleep(windows * WINDOW_MILLISECONDS * MILLI)
        shares_of_a_cpu.append((cpu_seconds(pid) - cpu_before) / (time.monotonic() - before))
    return statistics.median(shares_of_a_cpu) * WINDOW_MILLISECONDS * MILLI / MICRO


@dataclass(frozen=True)
class Bench:
    pmu: Program
    tree: CgroupTree

    @contextlib.contextmanager
    def exporting(self, events: Sequence[str], mode: str | None, parent: str) -> Iterator[int]:
        """The exporter's process id, once it is seen to count all the children of `parent` in this mode."""
        config: dict[str, object] = {"groups": ["scheduler"], "interval": f"{WINDOW_MILLISECONDS}ms"}
        formulas = [{"name": f"event{number}", "expr": event.replace("-", "\\-")}
                    for number, event in enumerate(events) if event not in SCHEDULER_EVENTS]
        if formulas:
            config["metrics"] = formulas
        if mode:
            config["cgroups"] = {"match": [self.tree.label(f"{parent}/*")], "mode": mode,
                                 "groups": ["scheduler", *(formula["name"] for formula in formulas)]}
        exporter = self.pmu.serve(config=config)
        page = Scraper(exporter.address).first_window().text
        children = sum(entry.is_dir() for entry in (self.tree.folder / parent).iterdir())
        expected = [f"pmu_exporter_open_counters {len(events) * (os.cpu_count() or 1)}\n"]
        if mode:
            expected = [f'mode="{mode}"', f"pmu_exporter_cgroups_watched {children}\n"]
        require("pmu_metric_unavailable{" not in page and all(text in page for text in expected),
                f"the exporter does not count all that it should ({expected}):\n{exporter.log()}")
        yield exporter.pid
        exporter.stop()

    def switch_cost(self, events: Sequence[str]) -> SwitchCost:
        """The least of several runs, since a busy machine only ever adds to them. The modes take turns."""
        self.tree.make("pair/a", "pair/b")
        pair = [self.tree.folder / f"pair/{name}/cgroup.procs" for name in "ab"]
        runs: dict[str | None, list[float]] = {mode: [] for mode in (None, *MODES)}
        for _ in range(ROUNDS):
            for mode, costs in runs.items():
                with self.exporting(events, mode, "pair"):
                    costs += (workload_nanoseconds("ping-pong", *pair) for _ in range(3))
        host, bpf, kernel = (min(costs) for costs in runs.values())
        return SwitchCost(len(events), host, bpf - host, kernel - host)

    def window_cost(self, count: int) -> WindowCost:
        """Each cgroup runs in each window. Neither program is scraped or writes to a terminal."""
        parent = f"of-{count}"
        paths = [f"{parent}/{number}" for number in range(count)]
        self.tree.make(*paths)
        command = [f"{TOOLS}/workloads", "nap", *(f"{self.tree.folder}/{path}/cgroup.procs" for path in paths)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as nappers:
            assert nappers.stdout and len(nappers.stdout.read(count)) == count
            costs = []
            for mode in MODES:
                with self.exporting(SCHEDULER_EVENTS, mode, parent) as pid:
                    costs.append(cpu_per_window(pid))
            costs.append(self.perf_window_cost(paths))
        return WindowCost(count, *costs)

    def perf_window_cost(self, paths: Sequence[str]) -> float:
        """Grouped events, summed over CPUs, as comma-separated values: perf at its cheapest."""
        group = "{" + ",".join(SCHEDULER_EVENTS) + "}"
        command = [PERF, "stat", "-a", "-x,", f"-I{WINDOW_MILLISECONDS}", "-e", group,
                   "--for-each-cgroup", ",".join(f"{self.tree.name}/{path}" for path in paths)]
        with running(command, self.pmu.folder / f"perf-{len(paths)}.log") as perf:
            perf.wait_for_log(f"major-faults,.*{paths[-1]},")
            return cpu_per_window(perf.pid)


def measure(pmu: Program, targets: Targets) -> None:
    hierarchy = find_hierarchy()
    assert hierarchy, "this section needs a cgroup hierarchy that it can write to"
    with own_cgroups(hierarchy) as tree:
        bench = Bench(pmu, tree)
        switches = [bench.switch_cost(events) for events in (SCHEDULER_EVENTS, MANY_EVENTS)]
        windows = [bench.window_cost(count) for count in (10, 100, 1000)]

    print("CPU for a context switch between cgroups, in ns:\n")
    print_table(["events", "host metrics only", "added by BPF mode", "added by kernel mode"], switches)
    print(f"CPU for a window of {len(SCHEDULER_EVENTS)} events, in µs:\n")
    print_table(["cgroups", "BPF mode", "kernel mode", "perf stat", "perf over BPF"],
                [(*window, window.perf / window.bpf) for window in windows])
    most = windows[-1]
    targets.at_most(f"a window of {most.cgroups:,} cgroups in BPF mode", most.bpf * MICRO / MILLI, 5, " ms")
    targets.at_least(f"perf's CPU over BPF mode's, {most.cgroups:,} cgroups", most.perf / most.bpf, 5, "x")
