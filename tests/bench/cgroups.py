#!/usr/bin/python3
"""Measures what counting per cgroup costs: for each context switch, and for each window beside perf stat.

It needs root and a C compiler, and makes its own cgroups. Every figure is CPU time, from software events.
The exit status is 1 if a goal for 1,000 cgroups is missed.
"""

import argparse
import contextlib
import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "e2e"))

from cgroup_tree import CgroupTree, find_hierarchy, own_cgroups  # noqa: E402

MODES = ("bpf", "kernel")
SCHEDULER_EVENTS = ("context-switches", "cpu-migrations", "page-faults", "major-faults")
MORE_EVENTS = ("minor-faults", "alignment-faults", "emulation-faults", "cgroup-switches")
# Modifiers make different events of one, without tracepoints, which take long to close.
MANY_EVENTS = tuple(name + modifier for modifier in ("", ":u", ":k", ":uk") for name in SCHEDULER_EVENTS + MORE_EVENTS)
WINDOW_MILLISECONDS = 250
MOST_WINDOW_MICROSECONDS = 5000
LEAST_GAIN_OVER_PERF = 5


@dataclass(frozen=True)
class SwitchCost:
    """Nanoseconds. `host` is with the same events counted for the host alone; the modes add to that."""

    events: int
    host: float
    added_by_bpf: float
    added_by_kernel: float


@dataclass(frozen=True)
class WindowCost:
    """Microseconds."""

    cgroups: int
    bpf: float
    kernel: float
    perf: float


@contextlib.contextmanager
def running(command: Sequence[str | Path], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            yield process
        finally:
            process.terminate()


def cpu_microseconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1000


def wait_for_match(process: subprocess.Popen[bytes], log: Path, pattern: str) -> re.Match[str]:
    while not (match := re.search(pattern, log.read_text())):
        if process.poll() is not None:
            sys.exit(f"a measured program has ended:\n{log.read_text()}")
        time.sleep(0.05)
    return match


@dataclass(frozen=True)
class Bench:
    exporter: Path
    perf: str
    rounds: int
    tree: CgroupTree
    scratch: Path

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
        path, log = self.scratch / "config.yaml", self.scratch / "exporter.log"
        path.write_text(json.dumps(config))
        with running([self.exporter, f"--config.file={path}", "--web.listen-address=127.0.0.1:0"], log) as process:
            address = wait_for_match(process, log, r"(?i)listening on (?:http://)?(\S+:\d+)\D")[1]
            while "pmu_window_duration_seconds" not in (page := scrape(address)):
                time.sleep(0.05)
            children = sum(entry.is_dir() for entry in (self.tree.folder / parent).iterdir())
            expected = [f"pmu_exporter_open_counters {len(events) * (os.cpu_count() or 1)}\n"]
            if mode:
                expected = [f'mode="{mode}"', f"pmu_exporter_cgroups_watched {children}\n"]
            if "pmu_metric_unavailable{" in page or not all(text in page for text in expected):
                sys.exit(f"the exporter does not count all that it should ({expected}):\n{log.read_text()}")
            yield process.pid

    def switch_cost(self, events: Sequence[str]) -> SwitchCost:
        """The least of several runs, since a busy machine only ever adds to them. The modes take turns."""
        self.tree.make("pair/a", "pair/b")
        command = ["taskset", "-c", str(max(os.sched_getaffinity(0))), str(self.scratch / "switches"), "ping-pong",
                   *(str(self.tree.folder / f"pair/{name}/cgroup.procs") for name in "ab")]
        runs: dict[str | None, list[float]] = {mode: [] for mode in (None, *MODES)}
        for _ in range(self.rounds):
            for mode, costs in runs.items():
                with self.exporting(events, mode, "pair"):
                    costs += (float(subprocess.check_output(command)) for _ in range(3))
        host, bpf, kernel = (min(costs) for costs in runs.values())
        return SwitchCost(len(events), host, bpf - host, kernel - host)

    def window_cost(self, count: int) -> WindowCost:
        """Each cgroup runs in each window. Neither program is scraped or writes to a terminal."""
        parent = f"of-{count}"
        paths = [f"{parent}/{number}" for number in range(count)]
        self.tree.make(*paths)
        command = [f"{self.scratch}/switches", "nap", *(f"{self.tree.folder}/{path}/cgroup.procs" for path in paths)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as nappers:
            assert nappers.stdout and len(nappers.stdout.read(count)) == count
            costs = []
            for mode in MODES:
                with self.exporting(SCHEDULER_EVENTS, mode, parent) as pid:
                    costs.append(self.cpu_per_window(pid))
            costs.append(self.perf_window_cost(paths))
        return WindowCost(count, *costs)

    def perf_window_cost(self, paths: Sequence[str]) -> float:
        """Grouped events, summed over CPUs, as comma-separated values: perf at its cheapest."""
        log = self.scratch / "perf.log"
        group = "{" + ",".join(SCHEDULER_EVENTS) + "}"
        command = [self.perf, "stat", "-a", "-x,", f"-I{WINDOW_MILLISECONDS}", "-e", group,
                   "--for-each-cgroup", ",".join(f"{self.tree.name}/{path}" for path in paths)]
        with running(command, log) as process:
            wait_for_match(process, log, f"major-faults,.*{paths[-1]},")
            return self.cpu_per_window(process.pid)

    def cpu_per_window(self, pid: int) -> float:
        windows = 4
        costs = []
        for _ in range(self.rounds):
            cpu_before, before = cpu_microseconds(pid), time.monotonic()
            time.sleep(windows * WINDOW_MILLISECONDS / 1000)
            share_of_a_second = (cpu_microseconds(pid) - cpu_before) / (time.monotonic() - before)
            costs.append(share_of_a_second * WINDOW_MILLISECONDS / 1000)
        return statistics.median(costs)


def scrape(address: str) -> str:
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(f"http://{address}/metrics") as response:
        return str(response.read().decode())


def print_tables(switches: Sequence[SwitchCost], windows: Sequence[WindowCost]) -> None:
    print("CPU for a context switch between cgroups, ns\n")
    print("| events | host metrics only | added by BPF mode | added by kernel mode |\n|---|---|---|---|")
    for switch in switches:
        print(f"| {switch.events} | {switch.host:,.0f} | {switch.added_by_bpf:,.0f} | {switch.added_by_kernel:,.0f} |")
    print(f"\nCPU for a window of {len(SCHEDULER_EVENTS)} events on {os.cpu_count()} CPUs, us\n")
    print("| cgroups | BPF mode | kernel mode | perf stat | perf / BPF |\n|---|---|---|---|---|")
    for window in windows:
        print(f"| {window.cgroups:,} | {window.bpf:,.0f} | {window.kernel:,.0f} | {window.perf:,.0f} "
              f"| {window.perf / window.bpf:.1f} |")


def missed_goals(window: WindowCost) -> Iterator[str]:
    if window.bpf >= MOST_WINDOW_MICROSECONDS:
        yield f"a window in BPF mode should cost under {MOST_WINDOW_MICROSECONDS} us"
    if window.perf < LEAST_GAIN_OVER_PERF * window.bpf:
        yield f"BPF mode should be {LEAST_GAIN_OVER_PERF} times cheaper than perf"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = HERE.parents[1] / "build/pmu-exporter"
    parser.add_argument("--exporter", type=Path, default=os.environ.get("PMU_EXPORTER", built))
    parser.add_argument("--perf", default="perf", help="the perf program to compare with")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
    options = parser.parse_args()
    hierarchy = find_hierarchy()
    if hierarchy is None:
        sys.exit("this needs the privilege to make cgroups")
    _, most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_descriptors, most_descriptors))

    with own_cgroups(hierarchy) as tree, tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["cc", "-O2", "-Wall", "-Wextra", HERE / "switches.c", "-o", f"{scratch}/switches"], check=True)
        bench = Bench(options.exporter, options.perf, options.rounds, tree, Path(scratch))
        switches = [bench.switch_cost(events) for events in (SCHEDULER_EVENTS, MANY_EVENTS)]
        windows = [bench.window_cost(count) for count in (10, 100, 1000)]
    if options.json:
        print(json.dumps({"switch_ns": list(map(asdict, switches)), "window_us": list(map(asdict, windows))}))
    else:
        print_tables(switches, windows)
    if missed := list(missed_goals(windows[-1])):
        sys.exit("missed: " + "; ".join(missed))


if __name__ == "__main__":
    main()
