"""What the sections share: CPU clocks of other processes, a scraper, and the simulated machines."""

import contextlib
import gzip
import http.client
import os
import ssl
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import BINARY, Exporter, Program, wait_until
from harness.process import Server
from harness.tracing import threads

TOOLS = BINARY.parent / "tests/bench"
PERF = os.environ.get("PMU_PERF", "perf")
MILLI, MICRO, MEGA = 1e-3, 1e-6, 1e6


def require(condition: object, complaint: str) -> None:
    """A figure is worthless if the program did not do the work."""
    if not condition:
        sys.exit(f"bench: {complaint}")


def cpu_seconds(pid: int) -> float:
    """User and kernel time of all threads, to the nanosecond. The id is what clock_getcpuclockid gives."""
    return time.clock_gettime(~pid << 3 | 2)


def web_cpu_seconds(exporter: Exporter) -> float:
    """The thread that answers scrapes, once it sleeps: only then does the kernel book its time."""
    web = threads(exporter)["pmu-web"]
    wait_until(lambda: "State:\tS" in (web / "status").read_text())
    return int((web / "schedstat").read_text().split()[0]) / 1e9


def resident_megabytes(pid: int, field: str = "VmRSS") -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"\n{field}:")[2].split()[0]) * 1024 / MEGA


def workload_nanoseconds(*arguments: str | Path) -> float:
    """Runs one of workloads.c's loads on a single CPU."""
    command = ["taskset", "-c", str(max(os.sched_getaffinity(0))), TOOLS / "workloads", *arguments]
    return float(subprocess.check_output(list(map(str, command))).split()[0])


def sleep_until(deadline: float) -> None:
    time.sleep(max(deadline - time.time(), 0))


@contextlib.contextmanager
def running(command: Sequence[str | Path], log: Path) -> Iterator[Server]:
    server = Server(list(map(str, command)), log)
    try:
        yield server
    finally:
        server.stop()


def with_cpus(pmu: Program, cpus: int) -> Program:
    """A simulated Sapphire Rapids with two sockets and SMT."""
    return pmu.on("sapphirerapids-2s", cores=cpus // 4)


class Page:
    def __init__(self, body: bytes, compressed: bool) -> None:
        self.sent_bytes = len(body)
        self.text = (gzip.decompress(body) if compressed else body).decode()

    def series(self, prefix: str = "") -> int:
        return sum(line.startswith(prefix) and not line.startswith("#") for line in self.text.splitlines())

    def value(self, series: str) -> float:
        """Of a series without labels; 0 if it is absent. Parsing a whole page would take too long."""
        start = self.text.rfind(f"\n{series} ")
        return float(self.text[start:start + 200].split()[1]) if start >= 0 else 0

    @property
    def window_end(self) -> float:
        return self.value("pmu_window_end_timestamp_seconds")


class Scraper:
    """Keeps its connection, as Prometheus does."""

    def __init__(self, address: str, compressed: bool = True, tls: ssl.SSLContext | None = None) -> None:
        self.compressed = compressed
        self.connection = (http.client.HTTPSConnection(address, context=tls) if tls
                           else http.client.HTTPConnection(address))

    def scrape(self) -> Page:
        encoding = "gzip" if self.compressed else "identity"
        self.connection.request("GET", "/metrics", headers={"Accept-Encoding": encoding})
        response = self.connection.getresponse()
        require(response.status == 200, f"a scrape got the status {response.status}")
        return Page(response.read(), self.compressed)

    def first_window(self) -> Page:
        return wait_until(lambda: page if (page := self.scrape()).window_end else None, "the first window")
