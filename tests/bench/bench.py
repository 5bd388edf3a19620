"""Measures what pmu-exporter costs, and prints Markdown. The exit status is 1 if a target is missed."""

import argparse
import os
import re
import resource
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import Program

import cgroups
import commands
import peers
import serving
import slowdown
from report import Targets

SECTIONS: dict[str, Callable[[Program, Targets], None]] = {
    "peers": peers.measure,
    "scrapes": serving.measure_scrapes,
    "scale": serving.measure_scale,
    "commands": commands.measure_commands,
    "start": commands.measure_start,
    "planning": commands.measure_planning,
    "cgroups": cgroups.measure,
    "slowdown": slowdown.measure,
}


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    kernel = ".".join(re.findall(r"\d+", os.uname().release)[:2])
    return (f"Measured on {os.cpu_count()} CPUs ({model[1] if model else os.uname().machine}) with Linux {kernel}; "
            f"the load average before was {os.getloadavg()[0]:.1f}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; by default all")
    chosen = parser.parse_args().sections or list(SECTIONS)
    if unknown := set(chosen) - set(SECTIONS):
        parser.error(f"there is no section called {', '.join(unknown)}; there are {', '.join(SECTIONS)}")
    _, most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_descriptors, most_descriptors))

    print(describe_machine(), end="\n\n")
    targets = Targets()
    for name in chosen:
        print(f"### {name.capitalize()}\n", flush=True)
        with tempfile.TemporaryDirectory(prefix="pmu-bench-") as folder:
            pmu = Program(Path(folder))
            try:
                SECTIONS[name](pmu, targets)
            finally:
                for exporter in pmu.started:
                    exporter.stop()
    print("### Targets\n")
    targets.print()
    sys.exit(1 if targets.missed else 0)


if __name__ == "__main__":
    main()
