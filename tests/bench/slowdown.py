"""How much slower other programs run beside an exporter with the default config."""

import contextlib
import itertools
import math
import statistics
from collections.abc import Iterator
from typing import NamedTuple

from harness import Program, wait_until

from measuring import Scraper, cpu_seconds, running, sleep_until, workload_nanoseconds
from peers import CPUS, SOFTWARE_EVENTS, bare_command, open_counters
from report import Targets, print_table

WORKLOADS = {"CPU-bound": "spin", "switch-heavy": "ping-pong"}
ROUNDS_IN_EACH_ORDER = 25
DEFAULT_WINDOW = 15
CONTEXT_SWITCHES = next(event for event in SOFTWARE_EVENTS if event.name == "context-switches")


@contextlib.contextmanager
def beside_nothing(_: Program) -> Iterator[None]:
    yield


@contextlib.contextmanager
def beside_exporter(pmu: Program) -> Iterator[None]:
    exporter = pmu.serve(interval=None)
    exporter.wait_for_log(": measuring ")
    yield
    exporter.stop()


@contextlib.contextmanager
def beside_bare_counter(pmu: Program) -> Iterator[None]:
    """The kernel's count of context switches alone, which no tool can have for less."""
    with running(bare_command([CONTEXT_SWITCHES], milliseconds=60_000), pmu.folder / "bare.log") as bare:
        wait_until(lambda: open_counters(bare) == CPUS)
        yield


def own_share_of_a_cpu(pmu: Program) -> float:
    """A window and a scrape every 15 s. No run of a workload is long enough to meet them."""
    window, windows = 0.2, 10
    exporter = pmu.serve(interval=f"{window}s")
    scraper = Scraper(exporter.address)
    start = scraper.first_window().window_end + window / 2
    before = cpu_seconds(exporter.pid)
    for done in range(1, windows + 1):
        sleep_until(start + done * window)
        scraper.scrape()
    used = cpu_seconds(exporter.pid) - before
    exporter.stop()
    return used / windows / DEFAULT_WINDOW


class Slowdown(NamedTuple):
    percent: float
    noise: float

    def __str__(self) -> str:
        return f"{self.percent:.2f}% ± {self.noise:.2f}"


def slowdown_of(beside: list[float], alone: list[float]) -> Slowdown:
    """The noise is half of the median's 95% confidence interval, which follows from the ranks alone."""
    percents = sorted(100 * (slow / fast - 1) for slow, fast in zip(beside, alone))
    rank = math.floor(len(percents) / 2 - 0.98 * math.sqrt(len(percents)))
    return Slowdown(statistics.median(percents), (percents[-1 - rank] - percents[rank]) / 2)


def measure(pmu: Program, targets: Targets) -> None:
    settings = [beside_nothing, beside_exporter, beside_bare_counter]
    runs: dict[tuple[str, object], list[float]] = {(name, setting): [] for name in WORKLOADS for setting in settings}
    # In every order, so that a drift and the aftermath of the previous run cancel out.
    for order in list(itertools.permutations(settings)) * ROUNDS_IN_EACH_ORDER:
        for setting in order:
            with setting(pmu):
                for name, command in WORKLOADS.items():
                    runs[name, setting].append(workload_nanoseconds(command))
    own_percent = 100 * own_share_of_a_cpu(pmu)

    rows = []
    for name in WORKLOADS:
        alone = runs[name, beside_nothing]
        ours, bare = (slowdown_of(runs[name, setting], alone) for setting in settings[1:])
        rows.append((name, statistics.median(alone), ours, bare))
        targets.at_most(f"slowdown of a {name} load (noise {ours.noise:.2f}%)",
                        round(ours.percent + own_percent, 2), 0.5, "%")
    print(f"The median slowdown in {len(alone)} rounds, with its 95% confidence interval:\n")
    print_table(["load", "ns for a step or a switch", "beside pmu-exporter", "beside a bare count of switches"], rows)
    print(f"The exporter's own windows and scrapes take a further {own_percent:.4f}% of one CPU.\n")
