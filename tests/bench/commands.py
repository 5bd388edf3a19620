"""The commands that end by themselves, start-up, reloading and planning."""

import json
import resource
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import rig
from harness import BINARY, Program, wait_until

from measuring import MILLI, PERF, TOOLS, Scraper, cpu_seconds, require, web_cpu_seconds, with_cpus
from report import Targets, print_table

ROUNDS = 7


class Cost(NamedTuple):
    """Milliseconds."""

    wall: float
    cpu: float


def median_cost(measure: Callable[[], Cost]) -> Cost:
    costs = [measure() for _ in range(ROUNDS)]
    return Cost(statistics.median(cost.wall for cost in costs), statistics.median(cost.cpu for cost in costs))


def with_largest_table(pmu: Program) -> Program:
    """Cascade Lake is Skylake's model number with a later stepping."""
    machine = json.loads(rig.find_machine("skylakex-2s").read_text())
    machine["cpuinfo"]["stepping"] = 7
    machine["perf_cpuid"] = "GenuineIntel-6-55-7"
    path = pmu.folder / "cascadelakex.json"
    path.write_text(json.dumps(machine))
    program = pmu.on(path)
    require("cascadelakex" in program.run("explain").stdout, "there is no table for cascadelakex")
    return program


def cost_to_end(machine: Program, command: Sequence[str | Path]) -> Cost:
    def children_cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start, before = time.monotonic(), children_cpu_seconds()
    subprocess.run(command, env=machine.env, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return Cost((time.monotonic() - start) / MILLI, (children_cpu_seconds() - before) / MILLI)


def cost_to_open_counters(machine: Program, flags: Sequence[str]) -> Cost:
    command = [str(BINARY), *machine.flags, *flags, "--web.listen-address=127.0.0.1:0"]
    start = time.monotonic()
    with subprocess.Popen(command, env=machine.env, stderr=subprocess.PIPE, text=True) as process:
        require(any(": measuring " in line for line in process.stderr or ()), "the exporter opened no counter")
        cost = Cost((time.monotonic() - start) / MILLI, cpu_seconds(process.pid) / MILLI)
        process.kill()
    return cost


def reload_milliseconds(machine: Program, flags: Sequence[str]) -> float:
    """The CPU for a reload that adds or drops a core event, and the window after it, without the scrapes that watch."""
    path = machine.folder / "reloaded.yaml"
    path.write_text("events: []")
    exporter = machine.serve(*flags, config=path, interval=None)
    scraper = Scraper(exporter.address)
    plans = scraper.first_window().value("pmu_exporter_plans_total")
    before = cpu_seconds(exporter.pid) - web_cpu_seconds(exporter)
    configs = ["events: [instructions:u]", "events: []", "events: [instructions:u]"]
    for done, config in enumerate(configs, start=1):
        path.write_text(config)
        wait_until(lambda: scraper.scrape().value("pmu_exporter_plans_total") >= plans + done, "the new plan")
    used = cpu_seconds(exporter.pid) - web_cpu_seconds(exporter) - before
    exporter.stop()
    return used / len(configs) / MILLI


def measure_commands(pmu: Program, targets: Targets) -> None:
    largest = with_largest_table(pmu)
    aimed_at = ("list", "list events", "explain", "check-config")
    others = ("explain --groups=vendor:all", "once --interval=100ms", "once --groups=TopdownL2 -- true")
    costs: dict[str, Cost] = {}
    for line in aimed_at + others:
        command, *arguments = line.split()
        costs[line] = median_cost(lambda: cost_to_end(largest, [BINARY, command, *largest.flags, *arguments]))
    for line in ("perf list", "perf stat -M TopdownL2 true"):
        costs[line] = median_cost(lambda: cost_to_end(largest, [PERF, *line.split()[1:]]))

    print("On the largest table, cascadelakex, in ms:\n")
    print_table(["command", "wall", "CPU"], [(f"`{line}`", *cost) for line, cost in costs.items()])
    for line in aimed_at:
        targets.at_most(f"`{line}` on the largest table", costs[line].wall, 100, " ms")


def measure_start(pmu: Program, targets: Targets) -> None:
    largest = with_largest_table(pmu)
    cases: dict[str, tuple[Program, list[str]]] = {
        "this machine, defaults": (pmu, []),
        "cascadelakex, defaults": (largest, []),
        "cascadelakex, `vendor:all`": (largest, ["--groups=vendor:all"]),
        "400 CPUs, defaults": (with_cpus(pmu, 400), []),
    }
    starts = {name: median_cost(lambda: cost_to_open_counters(*case)) for name, case in cases.items()}
    print("From the start to open counters, and for a reload, in ms:\n")
    print_table(["machine and selection", "start, wall", "start, CPU", "reload, CPU"],
                [(name, *starts[name], reload_milliseconds(*case)) for name, case in cases.items()])
    targets.at_most("start-up on the largest table", starts["cascadelakex, defaults"].wall, 250, " ms")


def measure_planning(pmu: Program, targets: Targets) -> None:
    rows = []
    for cpus in (16, 400):
        machine = with_cpus(pmu, cpus)
        command = [TOOLS / "plan-once", machine.sysfs, machine.procfs, BINARY.parent / "share/pmu-exporter/arch"]
        runs = [subprocess.check_output([*command, "vendor:all"]).split() for _ in range(ROUNDS)]
        rows.append((cpus, int(runs[0][1]), statistics.median(float(run[0]) for run in runs) / MILLI))
    print("Planning `vendor:all` for sapphirerapids-2s:\n")
    print_table(["CPUs", "metrics served", "CPU, ms"], rows)
    targets.at_most("planning `vendor:all`", rows[0][2], 250, " ms")
