"""Scrapes of small and large pages, and how the cost grows with the machine. The PMUs are simulated."""

import ssl
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import yaml
from harness import Exporter, Program

from measuring import (MILLI, TOOLS, Page, Scraper, cpu_seconds, require, resident_megabytes,
                       sleep_until, web_cpu_seconds, with_cpus)
from report import Targets, print_table

WINDOW = 1
ROUNDS = 7
FEW_CPUS, MANY_CPUS = 40, 400
LARGE_PAGE_SERIES = 100_000


@dataclass(frozen=True)
class ScrapeCost:
    """Seconds of CPU."""

    page: Page
    first: float
    repeated: float


def timed_scrape(exporter: Exporter, scraper: Scraper) -> tuple[Page, float]:
    before = web_cpu_seconds(exporter)
    page = scraper.scrape()
    return page, web_cpu_seconds(exporter) - before


def scrape_cost(exporter: Exporter, scraper: Scraper) -> ScrapeCost:
    """The page itself tells whether a scrape was the first of its window."""
    last = scraper.first_window()
    first: list[float] = []
    repeated: list[float] = []
    while min(len(first), len(repeated)) < ROUNDS:
        sleep_until(last.window_end + 1.1 * WINDOW)
        for _ in range(3):
            page, cost = timed_scrape(exporter, scraper)
            (repeated if page.window_end == last.window_end else first).append(cost)
            last = page
    return ScrapeCost(last, statistics.median(first), statistics.median(repeated))


def make_tls_files(folder: Path) -> tuple[Path, ssl.SSLContext]:
    """A web config, and a client that trusts its certificate."""
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
                    "-subj", "/CN=bench", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "crt"],
                   cwd=folder, check=True, capture_output=True)
    (folder / "web.yaml").write_text(yaml.safe_dump({"tls_server_config": {"cert_file": "crt", "key_file": "key"}}))
    return folder / "web.yaml", ssl.create_default_context(cafile=folder / "crt")


def costs_by_transport(machine: Program, config: dict[str, object]) -> dict[str, ScrapeCost]:
    web_config, tls = make_tls_files(machine.folder)
    plain = machine.serve(config=config, interval=f"{WINDOW}s")
    costs = {"plain": scrape_cost(plain, Scraper(plain.address, compressed=False)),
             "gzip": scrape_cost(plain, Scraper(plain.address))}
    plain.stop()
    secure = machine.serve(f"--web.config.file={web_config}", config=config, interval=f"{WINDOW}s")
    costs["gzip and TLS"] = scrape_cost(secure, Scraper(secure.address, tls=tls))
    secure.stop()
    return costs


def bare_page_seconds(page: Page, folder: Path) -> float:
    (folder / "page").write_text(page.text)
    return statistics.median(float(subprocess.check_output([TOOLS / "bare-page", folder / "page"]))
                             for _ in range(ROUNDS))


def measure_scrapes(pmu: Program, targets: Targets) -> None:
    small = costs_by_transport(with_cpus(pmu, 16), {})
    # Ratios have all their digits, which makes them the dearest values to write and to compress.
    ratios = [{"name": f"ratio_{number}", "expr": f"instructions / cycles / {number + 1}"}
              for number in range(LARGE_PAGE_SERIES // MANY_CPUS)]
    large = costs_by_transport(with_cpus(pmu, MANY_CPUS), {"groups": [], "metrics": ratios, "scope": "cpu"})
    require(large["gzip"].page.series() >= LARGE_PAGE_SERIES, "the large page has too few series")
    bare = bare_page_seconds(large["gzip"].page, pmu.folder)

    print("CPU for a scrape over a kept connection, in ms:\n")
    print_table(["series", "transport", "kB sent", "first of a window", "repeated"],
                [(cost.page.series(), transport, cost.page.sent_bytes / 1000, cost.first / MILLI, cost.repeated / MILLI)
                 for costs in (small, large) for transport, cost in costs.items()])
    print(f"Only writing and compressing the large page takes {bare / MILLI:.0f} ms.\n")
    for transport in ("gzip", "plain"):
        targets.at_most(f"a repeated {transport} scrape of {LARGE_PAGE_SERIES:,} series",
                        large[transport].repeated / MILLI, 2, " ms")
    targets.at_most("the first gzip scrape over only writing and compressing", large["gzip"].first / bare, 4, "x")


def measure_scale(pmu: Program, targets: Targets) -> None:
    config = {"groups": ["core", "cache", "TopdownL2"], "scope": "cpu", "interval": f"{WINDOW}s"}
    exporters = {cpus: with_cpus(pmu, cpus).serve(config=config) for cpus in (FEW_CPUS, MANY_CPUS)}
    scrapers = {cpus: Scraper(exporter.address) for cpus, exporter in exporters.items()}
    pages = {cpus: scraper.first_window() for cpus, scraper in scrapers.items()}
    for page in pages.values():
        require("pmu_metric_unavailable{" not in page.text, "some metrics are missing; is `ulimit -n` too low?")

    windows: dict[int, list[float]] = {cpus: [] for cpus in exporters}
    scrapes: dict[int, list[float]] = {cpus: [] for cpus in exporters}
    for _ in range(ROUNDS):
        start = time.time()
        before = {cpus: cpu_seconds(exporter.pid) for cpus, exporter in exporters.items()}
        sleep_until(start + WINDOW)
        for cpus, exporter in exporters.items():
            windows[cpus].append(cpu_seconds(exporter.pid) - before[cpus])
        for cpus, exporter in exporters.items():
            scrapes[cpus].append(timed_scrape(exporter, scrapers[cpus])[1])
    costs = {cpus: (statistics.median(windows[cpus]), statistics.median(scrapes[cpus])) for cpus in exporters}
    megabytes = {cpus: resident_megabytes(exporter.pid, "VmHWM") for cpus, exporter in exporters.items()}

    print("`core`, `cache` and `TopdownL2` for each CPU. The figures include the simulator's share.\n")
    print_table(["CPUs", "counters", "series", "window, ms", "gzip scrape, ms", "peak RSS, MB"],
                [(cpus, int(page.value("pmu_exporter_open_counters")), page.series(),
                  *(cost / MILLI for cost in costs[cpus]), megabytes[cpus]) for cpus, page in pages.items()])
    targets.at_most(f"a window and a scrape on {MANY_CPUS} CPUs over {FEW_CPUS}",
                    sum(costs[MANY_CPUS]) / sum(costs[FEW_CPUS]), 12, "x")
    targets.at_most(f"peak RSS on {MANY_CPUS} CPUs", megabytes[MANY_CPUS], 64, " MB")
