"""Whatever is done to a machine, a portable value is right, or absent for a cause of its own."""

import re
from functools import cache

import pytest
from portable_truths import TRUTHS, Counts
from pytest import approx
from rates import Rates
from tables import read_rows

from altered_machines import AlteredMachine, inputs_of
from harness import MACHINES
from model_machines import TABLES, description, save

GROUPS = "core,topdown,cache,branch,tlb,dram,interconnect,transaction"
SEEDS = range(8)
# What every kernel calls its own, whoever made the CPU.
COMMON_NAMES = re.compile(r"(cpu|ref|bus)-cycles|(branch|cache|stalled|l1|llc|[di]tlb)-.*|energy-.*")


def vendor_of(machine):
    spec = description(machine)
    return spec["cpuinfo"].get("vendor_id", spec["tables"].split("/")[0])


@cache
def names_of_vendor(vendor):
    """Of events and PMUs."""
    names = set()
    for spec in (description(machine) for machine in MACHINES if vendor_of(machine) == vendor):
        names.update(name for pmu in spec["pmus"] for name in (pmu["name"], *pmu.get("events", ())))
        names.update(row.get("EventName", row.get("ArchStdEvent", "")) for row in read_rows(TABLES / spec["tables"]))
    return {name.lower() for name in names}


def foreign_names_in(detail, machine):
    own = vendor_of(machine)
    foreign = set().union(*map(names_of_vendor, set(map(vendor_of, MACHINES)) - {own})) - names_of_vendor(own)
    # A plain word, such as slots, is a name only where the text says so.
    names = re.findall(r"\w+(?:[-._]\w+)+|\w+(?= event\b| pmu\b)", detail.lower())
    return {name for name in names if name in foreign and not COMMON_NAMES.fullmatch(name)}


def cpus_at(labels, machine):
    # Only x86 kernels number dies.
    levels = labels.keys() & ({"socket", "die"} if machine.spec["tables"].startswith("x86") else {"socket"})
    return {cpu.cpu for cpu in machine.online if all(str(getattr(cpu, level)) == labels[level] for level in levels)}


def faults_of_series(report, series, core_pmu, altered, rates):
    truth = TRUTHS[altered.name][core_pmu][series]
    core_type = core_pmu.removeprefix("cpu_")
    uncovered = set(rates.boxes(core_pmu)[0].host)
    for row in report.find(series):
        if row["labels"].get("core_type", core_type) != core_type:
            continue
        cpus = cpus_at(row["labels"], rates.machine)
        uncovered -= cpus
        try:
            expected = truth(Counts(rates, core_pmu, cpus))
        except ZeroDivisionError:
            expected = None
        if row["value"] != approx(expected, rel=0.02):
            yield f"{series} {row['labels']} is {row['value']:.4g}, not {expected and format(expected, '.4g')}"
    if uncovered and not altered.touches(inputs_of(truth, rates, core_pmu)):
        yield f"{series} is absent, though its inputs are sound: {[row['detail'] for row in report.absent(series)][:1]}"
    elif uncovered and not report.absent(series):
        yield f"{series} is absent without a reason"


def check(pmu, altered, scope, with_energy):
    # Energy needs windows of a second, which not every case can afford.
    flags = [f"--groups={GROUPS},energy", "--interval=1s"] if with_energy else [f"--groups={GROUPS}"]
    program = pmu.on(save(altered.shown, altered.folder), **altered.options())
    report = program.once(*flags, *altered.flags, f"--scope={scope}", status=None)
    truths = TRUTHS[altered.name]
    with Rates(altered.true_machine()) as rates:
        faults = [fault for core_pmu in truths for series in truths[core_pmu] if with_energy or "watts" not in series
                  for fault in faults_of_series(report, series, core_pmu, altered, rates)]
    published = {row["name"] for row in report.metrics}
    faults += [f"{name} has a value, but no true one is known" for name in published.difference(*truths.values())]
    faults += [f"the reason for {row['name']} names {name}" for row in report.unavailable
               for name in foreign_names_in(row["detail"], altered.name)]
    assert not faults, "\n".join([f"with {', '.join(altered.story) or 'no fault'}:", *faults])


@pytest.mark.parametrize("machine", MACHINES)
def test_every_portable_series_has_its_true_value(pmu, tmp_path, machine):
    check(pmu, AlteredMachine(machine, 0, tmp_path), "socket", with_energy=True)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("machine", MACHINES)
def test_a_portable_value_is_right_or_absent_on_an_altered_machine(pmu, tmp_path, machine, seed):
    altered = AlteredMachine(machine, seed, tmp_path)
    altered.alter_at_random()
    with_energy = "power" in altered.missing_pmus | {event.pmu for event in altered.altered_events}
    check(pmu, altered, altered.dice.choice(["system", "socket", "die"]), with_energy)
