"""pmu-exporter, node_exporter, perf and a bare loop of reads, side by side on this machine's own counters."""

import contextlib
import os
import statistics
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import Exporter, Program, wait_until
from harness.process import Server
from harness.tracing import system_calls_of_a_window, wake_ups

from measuring import (MICRO, PERF, TOOLS, Scraper, cpu_seconds, require, resident_megabytes, running,
                       sleep_until)
from report import Targets, print_table

SIZES = (8, 64, 512)
WINDOW_MILLISECONDS = 100
WINDOW = WINDOW_MILLISECONDS / 1000
ROUNDS, WINDOWS_IN_A_ROUND = 7, 20
CPUS = os.cpu_count() or 1


@dataclass(frozen=True)
class Event:
    name: str
    type: int
    config: int

    @property
    def is_tracepoint(self) -> bool:
        return ":" in self.name


# Those that node_exporter always counts.
SOFTWARE_EVENTS = [Event(name, 1, config) for config, name in enumerate(
    ("page-faults", "context-switches", "cpu-migrations", "minor-faults", "major-faults"), start=2)]


def choose_events(count: int) -> list[Event]:
    """The rest are tracepoints that seldom fire: those of file systems and devices."""
    busy = {"ftrace", "syscalls", "raw_syscalls", "kmem", "sched", "timer", "irq", "irq_vectors", "rcu", "lock"}
    ids = [path for path in Path("/sys/kernel/debug/tracing/events").glob("*/*/id") if path.parts[-3] not in busy]
    ids.sort(key=lambda path: (path.parts[-3] not in ("xfs", "btrfs", "kvm"), path))
    events = SOFTWARE_EVENTS + [Event(":".join(path.parts[-3:-1]), 2, int(path.read_text())) for path in ids]
    require(len(events) >= count, "this kernel has too few tracepoints")
    return events[:count]


def node_exporter_command(events: Sequence[Event]) -> list[str]:
    return ["prometheus-node-exporter", "--web.listen-address=127.0.0.1:0", "--web.disable-exporter-metrics",
            "--collector.disable-defaults", "--collector.perf",
            *(f"--collector.perf.tracepoint={event.name}" for event in events if event.is_tracepoint)]


def perf_command(events: Sequence[Event]) -> list[str]:
    """perf at its cheapest: groups of 8, since larger ones cost it more, and buffered output that is thrown away."""
    names = [f"tracepoint/config={event.config},name=event{event.config}/" if event.is_tracepoint else event.name
             for event in events]
    groups = ("{" + ",".join(names[first:first + 8]) + "}" for first in range(0, len(names), 8))
    return [PERF, "stat", "-a", "-A", f"-I{WINDOW_MILLISECONDS}", "-o", os.devnull, "-e", ",".join(groups)]


def bare_command(events: Sequence[Event], milliseconds: int = WINDOW_MILLISECONDS) -> list[str]:
    return [f"{TOOLS}/bare-reads", str(milliseconds), *(f"{event.type}:{event.config}" for event in events)]


def open_counters(program: Server) -> int:
    require(program.process.poll() is None, f"a measured program has ended:\n{program.log()}")
    count = 0
    for descriptor in Path(f"/proc/{program.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            count += descriptor.readlink().name == "anon_inode:[perf_event]"
    return count


def cost_of_a_round(programs: Mapping[str, Server], ours: Scraper, theirs: Scraper) -> dict[str, float]:
    """Microseconds for each window. Scrapes come in mid-window, so that each of ours has a new page to write."""
    window_ends = {ours.scrape().window_end}
    start = min(window_ends) + WINDOW / 2
    start += WINDOW * (1 + (time.time() - start) // WINDOW)
    sleep_until(start)
    before = {name: cpu_seconds(program.pid) for name, program in programs.items()}
    for window in range(1, WINDOWS_IN_A_ROUND + 1):
        window_ends.add(ours.scrape().window_end)
        sleep_until(start + (window - 0.75) * WINDOW)
        theirs.scrape()
        sleep_until(start + window * WINDOW)
    windows = dict.fromkeys(programs, (time.time() - start) / WINDOW)
    windows |= {"node_exporter": WINDOWS_IN_A_ROUND, "scraped": len(window_ends) - 1}
    return {name: (cpu_seconds(program.pid) - before[name]) / windows[name] / MICRO
            for name, program in programs.items()}


@dataclass(frozen=True)
class Comparison:
    events: int
    rounds: list[dict[str, float]]
    megabytes: dict[str, float]
    wake_ups: float
    system_calls: int

    def cost(self, name: str) -> float:
        return statistics.median(costs[name] for costs in self.rounds)

    def ratio(self, name: str, other: str) -> float:
        return statistics.median(costs[name] / costs[other] for costs in self.rounds)


def wake_ups_per_window(exporter: Exporter) -> float:
    start, before = time.time(), wake_ups(exporter)
    sleep_until(start + WINDOWS_IN_A_ROUND * WINDOW)
    return (wake_ups(exporter) - before) / WINDOWS_IN_A_ROUND


def compare(pmu: Program, events: Sequence[Event]) -> Comparison:
    config = {"groups": [], "events": [event.name for event in events], "scope": "cpu",
              "interval": f"{WINDOW_MILLISECONDS}ms"}
    commands = {"node_exporter": node_exporter_command(events), "perf": perf_command(events),
                "bare": bare_command(events)}
    with contextlib.ExitStack() as stack:
        scraped, sampler = pmu.serve(config=config), pmu.serve(config=config)
        programs: dict[str, Server] = {"scraped": scraped, "sampler": sampler}
        stack.callback(scraped.stop)
        stack.callback(sampler.stop)
        for name, command in commands.items():
            programs[name] = stack.enter_context(running(command, pmu.folder / f"{name}.log"))
        for name, program in programs.items():
            wait_until(lambda: open_counters(program) >= len(events) * CPUS, f"the counters of {name}")

        ours = Scraper(scraped.address)
        theirs = Scraper(programs["node_exporter"].wait_for_log(r'"Listening on" address=(\S+)')[1])
        served = ours.first_window().series("pmu_event_total"), theirs.scrape().series("node_perf_")
        require(min(served) >= len(events) * CPUS, f"the exporters serve too few series: {served}")
        rounds = [cost_of_a_round(programs, ours, theirs) for _ in range(ROUNDS)]
        megabytes = {name: resident_megabytes(program.pid) for name, program in programs.items()}
        counts = wake_ups_per_window(sampler), len(system_calls_of_a_window(sampler))
    return Comparison(len(events), rounds, megabytes, *counts)


def measure(pmu: Program, targets: Targets) -> None:
    events = choose_events(max(SIZES))
    # The last close of each tracepoint takes some 50 ms. A holder that outlives the others pays that once.
    with running(bare_command(events, milliseconds=3_600_000), pmu.folder / "holder.log") as holder:
        wait_until(lambda: open_counters(holder) == len(events) * CPUS, "the holder's counters")
        results = [compare(pmu, events[:size]) for size in SIZES]

    print("CPU for one window and one gzip scrape, in µs, and RSS in MB:\n")
    print_table(["events per CPU", "pmu-exporter", "node_exporter", "ratio", "our RSS", "its RSS"],
                [(each.events, each.cost("scraped"), each.cost("node_exporter"), each.ratio("node_exporter", "scraped"),
                  each.megabytes["scraped"], each.megabytes["node_exporter"]) for each in results])
    print("CPU for one window, in µs:\n")
    print_table(["events per CPU", "pmu-exporter", "perf stat", "ratio", "bare reads", "our system calls"],
                [(each.events, each.cost("sampler"), each.cost("perf"), each.ratio("perf", "sampler"),
                  each.cost("bare"), each.system_calls) for each in results])

    for each in results:
        targets.at_least(f"node_exporter's CPU over ours, {each.events} events",
                         each.ratio("node_exporter", "scraped"), 3, "x")
    targets.at_most("our RSS over node_exporter's, at the worst size",
                    max(each.megabytes["scraped"] / each.megabytes["node_exporter"] for each in results), 1, "x")
    for each in results:
        targets.at_least(f"perf's CPU over ours, {each.events} events", each.ratio("perf", "sampler"), 2, "x")
    targets.at_most(f"our CPU over bare reads, {max(SIZES)} events", results[-1].ratio("sampler", "bare"), 1.3, "x")
    targets.at_most("system calls in a window, beyond one for each group",
                    max(each.system_calls for each in results) - CPUS, 10, "")
    targets.at_most("wake-ups in a window", round(max(each.wake_ups for each in results)), 1, "")
