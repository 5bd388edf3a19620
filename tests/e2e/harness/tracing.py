"""Watches the system calls of a running exporter, with strace."""

import re
import statistics
import subprocess
from pathlib import Path

from harness.program import Exporter


def sampler_thread(exporter: Exporter) -> int:
    threads = Path(f"/proc/{exporter.pid}/task").iterdir()
    return next(int(thread.name) for thread in threads if (thread / "comm").read_text() == "pmu-sampler\n")


def system_calls_of_a_window(exporter: Exporter) -> list[str]:
    """The names of the sampler's calls in a typical window, of which the last is its timed wait."""
    windows: list[list[str]] = [[]]
    command = ["strace", "-qq", f"--attach={sampler_thread(exporter)}"]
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
