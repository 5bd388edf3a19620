"""Watches the threads of a running exporter: their system calls, with strace, and how often they wake."""

import re
import statistics
import subprocess
from pathlib import Path

from harness.program import Exporter


def threads(exporter: Exporter) -> dict[str, Path]:
    """Each thread's folder in /proc, by its name."""
    return {(thread / "comm").read_text().strip(): thread for thread in Path(f"/proc/{exporter.pid}/task").iterdir()}


def wake_ups(exporter: Exporter) -> int:
    statuses = (path.read_text() for path in Path(f"/proc/{exporter.pid}/task").glob("*/status"))
    return sum(int(status.partition("\nvoluntary_ctxt_switches:")[2].split()[0]) for status in statuses)


def system_calls_of_a_window(exporter: Exporter) -> list[str]:
    """The names of the sampler's calls in a typical window, of which the last is its timed wait."""
    windows: list[list[str]] = [[]]
    command = ["strace", "-qq", "--attach", threads(exporter)["pmu-sampler"].name]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as strace:
        for line in strace.stderr or ():
            assert (call := re.match(r"(\w+)\(", line)), f"strace says: {line}"
            windows[-1].append(call[1])
            if "ETIMEDOUT" in line:
                windows.append([])
            if len(windows) > 6:
                break
        strace.terminate()
    whole = windows[1:-1]
    typical = statistics.median_low(map(len, whole))
    return next(window for window in whole if len(window) == typical)
