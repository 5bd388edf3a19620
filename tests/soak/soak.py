"""Scrapes and reloads one exporter for a long time: no scrape may fail, and descriptors and memory must stay flat."""

import argparse
import gzip
import http.client
import re
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import Exporter, Program, wait_until

WINDOWS_PER_RELOAD = 10
SCRAPES_PER_RELOAD = 100
SCRAPES_PER_CONNECTION = 7
WINDOW_SECONDS = 0.1
MOST_MEMORY_GROWTH = 0.05
MOST_STALE_SHARE = 0.005

# One round of reloads, with whether each must succeed. The good ones differ in plan, labels and descriptors.
ROUND = [
    ("groups: [core, no_such_group]\n", False),
    ("groups: [core, TopdownL2, scheduler]\nscope: cpu\nevents: [cpu/event=0x3c/k]\n", True),
    ("groups: [core\n", False),
    ("groups: [core, cache, branch, dram]\nmetrics: [{name: inverse, expr: 1 / metric:cpi}]\n", True),
]


@dataclass(frozen=True)
class Usage:
    descriptors: int
    resident_bytes: int
    own_bytes: int  # Without the pages of files, which the kernel may take back and so hide a leak.


def values(body: bytes, series: str) -> list[float]:
    return list(map(float, re.findall(rb"\n%b(?:\{.*\})? (\S+)" % series.encode(), body)))


class Soak:
    def __init__(self, exporter: Exporter, config: Path) -> None:
        self.exporter = exporter
        self.config = config
        self.connection = http.client.HTTPConnection(exporter.address, timeout=60)
        self.scrapes = 0
        self.stale_scrapes = 0
        self.reloads = 0
        self.window_ends: set[float] = set()

    def scrape(self) -> bytes:
        """Plain and gzip, on kept and new connections. Whatever is reloaded, a fresh window must have values."""
        self.scrapes += 1
        if self.scrapes % SCRAPES_PER_CONNECTION == 0:
            self.connection.close()
        compressed = self.scrapes % 2 == 0
        self.connection.request("GET", "/metrics", headers={"Accept-Encoding": "gzip" if compressed else "identity"})
        response = self.connection.getresponse()
        body = gzip.decompress(response.read()) if compressed else response.read()
        # A busy host can keep the sampler waiting for three of these short windows, and then it withholds the last.
        stale = values(body, "pmu_exporter_window_stale") == [1]
        self.stale_scrapes += stale
        if response.status != 200 or not (stale or values(body, "pmu_cycles_per_second")):
            sys.exit(f"scrape {self.scrapes} failed with status {response.status}:\n{body.decode()[:8000]}")
        self.window_ends.update(values(body, "pmu_window_end_timestamp_seconds"))
        return body

    def reload(self, content: str, succeeds: bool) -> None:
        """Every third goes without a signal, to be found by the watch on the file."""
        self.reloads += 1
        draft = self.config.with_suffix(".new")
        draft.write_text(content)
        draft.replace(self.config)
        if self.reloads % 3:
            self.exporter.reload()
        wait_until(lambda: values(self.scrape(), "pmu_exporter_config_last_reload_successful") == [succeeds],
                   f"the outcome of reload {self.reloads}")

    def catch_up(self) -> None:
        """Scrapes until the windows and scrapes have kept pace with the reloads."""
        deadline = time.monotonic() + 60
        while (len(self.window_ends) < self.reloads * WINDOWS_PER_RELOAD
               or self.scrapes < self.reloads * SCRAPES_PER_RELOAD):
            if time.monotonic() > deadline:
                sys.exit(f"no more windows after reload {self.reloads}")
            self.scrape()
            time.sleep(WINDOW_SECONDS * WINDOWS_PER_RELOAD / SCRAPES_PER_RELOAD * 0.5)

    def run_round(self) -> Usage:
        for content, succeeds in ROUND:
            self.reload(content, succeeds)
            self.catch_up()
        self.connection.close()
        # The fewest seen leaves out a connection that is closing, or a file that is being read.
        counts = []
        for _ in range(10):
            time.sleep(0.02)
            counts.append(self.exporter.descriptors())
        status = Path(f"/proc/{self.exporter.pid}/status").read_text()
        own_kibibytes = sum(map(int, re.findall(r"(?:RssAnon|VmSwap):\s*(\d+)", status)))
        return Usage(min(counts), self.exporter.resident_bytes(), own_kibibytes * 1024)


def judge(usages: list[Usage]) -> bool:
    """The first tenth is the warm-up. The peak of the tenth after it is compared with that of the last."""
    tenth = max(len(usages) // 10, 1)
    settled = usages[tenth:]
    descriptors = sorted({usage.descriptors for usage in settled})
    early, late = (max(usage.own_bytes for usage in part) for part in (settled[:tenth], settled[-tenth:]))
    resident = statistics.median(usage.resident_bytes for usage in settled[:tenth])
    growth = (late - early) / resident
    print(f"descriptors {descriptors}; RSS {resident / 2**20:.1f} MiB after the warm-up, growing by {growth:+.1%}")
    return len(descriptors) == 1 and growth < MOST_MEMORY_GROWTH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reloads", type=int, default=1000,
                        help=f"each comes with {WINDOWS_PER_RELOAD} windows and {SCRAPES_PER_RELOAD} scrapes")
    rounds = max(parser.parse_args().reloads // len(ROUND), 3)
    with tempfile.TemporaryDirectory(prefix="pmu-soak-") as folder:
        config = Path(folder, "pmu-exporter.yaml")
        config.write_text(ROUND[-1][0])
        program = Program(Path(folder)).on("skylakex-2s")
        try:
            soak = Soak(program.serve(config=config, interval=f"{WINDOW_SECONDS}s"), config)
            soak.exporter.wait_until_ready()
            usages = []
            for number in range(1, rounds + 1):
                usages.append(soak.run_round())
                if number % 25 == 0:
                    print(f"{soak.reloads} reloads: {usages[-1]}", flush=True)
        finally:
            program.stop_all()
    print(f"{len(soak.window_ends)} windows, {soak.reloads} reloads, {soak.scrapes} scrapes "
          f"({soak.stale_scrapes} of a stale window)")
    if not judge(usages):
        sys.exit("descriptors or memory did not stay flat")
    if soak.stale_scrapes > MOST_STALE_SHARE * soak.scrapes:
        sys.exit("the sampler fell behind too often")


if __name__ == "__main__":
    main()
