"""How much slower other programs run beside an exporter with the default config."""

import math
import statistics

from harness import Program

from measuring import Scraper, cpu_seconds, sleep_until, workload_nanoseconds
from report import Targets, print_table

WORKLOADS = {"CPU-bound": "spin", "switch-heavy": "ping-pong"}
PAIRS = 150
DEFAULT_WINDOW = 15


def run_workloads() -> dict[str, float]:
    return {name: workload_nanoseconds(command) for name, command in WORKLOADS.items()}


def run_workloads_beside_exporter(pmu: Program) -> dict[str, float]:
    exporter = pmu.serve(interval=None)
    exporter.wait_for_log(": measuring ")
    costs = run_workloads()
    exporter.stop()
    return costs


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


def median_and_noise(values: list[float]) -> tuple[float, float]:
    """The noise is half of the median's 95% confidence interval, which follows from the ranks alone."""
    ordered = sorted(values)
    rank = math.floor(len(values) / 2 - 0.98 * math.sqrt(len(values)))
    return statistics.median(ordered), (ordered[-1 - rank] - ordered[rank]) / 2


def measure(pmu: Program, targets: Targets) -> None:
    pairs = []
    for pair in range(PAIRS):
        # Either goes first in turn, so that a drift cancels out.
        if pair % 2:
            alone, beside = run_workloads(), run_workloads_beside_exporter(pmu)
        else:
            beside, alone = run_workloads_beside_exporter(pmu), run_workloads()
        pairs.append((alone, beside))
    own_percent = 100 * own_share_of_a_cpu(pmu)

    rows = []
    for name in WORKLOADS:
        percent, noise = median_and_noise([100 * (beside[name] / alone[name] - 1) for alone, beside in pairs])
        rows.append((name, statistics.median(alone[name] for alone, _ in pairs), f"{percent:.2f} ± {noise:.2f}"))
        targets.at_most(f"slowdown of a {name} load (noise {noise:.2f}%)", round(percent + own_percent, 2), 0.5, "%")
    print(f"The median of {PAIRS} pairs of runs, with its 95% confidence interval:\n")
    print_table(["load", "ns for a step or a switch, alone", "slowdown, %"], rows)
    print(f"The exporter's own windows and scrapes take a further {own_percent:.4f}% of one CPU.\n")
