"""What the program counts on the Intel and AMD drivers, beside known rates, perf's values and the simulator's."""

import json
import re

import exporter
import rig
import x86_load as load
from model_machines import pmu_of, save
from pytest import approx
from x86_machines import MODELS, RIG_MACHINES, describe, on_models

from harness import Program

EVERY_GROUP = ["core", "topdown", "cache", "branch", "tlb", "dram", "interconnect", "energy"]


@on_models(MODELS, quick=MODELS)
def test_portable_series_have_the_values_of_the_load(boot_x86, model):
    spec = load.loaded(model)
    report = boot_x86(spec).once({"groups": EVERY_GROUP, "scope": "system", "interval": "1s"})
    load.check_ratios(report, spec, load.RATIOS)

    def total(series):
        return sum(row["value"] for row in report.find(series))

    hertz, sockets, rates = spec["tsc_hz"], spec["topology"]["sockets"], load.RATES[model]
    truths = {"pmu_cycles_per_second": load.CYCLES * hertz * load.CPUS,
              "pmu_instructions_per_second": load.INSTRUCTIONS * hertz * load.CPUS,
              "pmu_branches_per_second": load.BRANCHES * hertz * load.CPUS}
    if any(pmu["name"] == "power" for pmu in spec["pmus"]):
        truths["pmu_package_power_watts"] = load.PACKAGE_WATTS * sockets
    for name in rates.keys() & {"uncore_imc", "amd_umc"}:
        boxes = sockets * pmu_of(spec, name)["boxes"]
        truths["pmu_dram_read_bytes_per_second"] = 64 * load.DRAM_READS * hertz * boxes
        truths["pmu_dram_write_bytes_per_second"] = 64 * load.DRAM_WRITES * hertz * boxes
    if "uncore_upi" in rates:
        links = sockets * pmu_of(spec, "uncore_upi")["boxes"]
        truths["pmu_interconnect_transmit_bytes_per_second"] = 64 / 9 * load.LINK_FLITS * hertz * links
    assert {series: total(series) for series in truths} == approx(truths, rel=0.01)
    load.check_ratios(report, spec, {"pmu_cpu_frequency_hertz": load.CYCLES * hertz})
    if model not in ("alderlake", "sierraforest"):  # Atom cores have no event for the loads that miss it.
        assert report.value("pmu_llc_misses_per_instruction") == approx(load.LLC_MISSES / load.INSTRUCTIONS, rel=0.01)


@on_models(MODELS)
def test_ratios_hold_while_the_load_comes_and_goes(boot_x86, model):
    spec = load.loaded(model)
    report = boot_x86(spec, "pmu.bursts=1").once({"groups": EVERY_GROUP, "scope": "system", "interval": "3s"})
    assert min(row["coverage"] for row in report.metrics) < 0.9
    load.check_ratios(report, spec, load.RATIOS)


def near(value, events, unit, percent):
    """For a metric with these events, in which `percent` stands for 1%. x86/README.md has the causes."""
    tolerance = 0.005
    if unit == "SMI#":  # A CPU has about 20 a second.
        tolerance = 0.06
    elif re.search(r"\btopdown-|/0x8[0-7]00/", events):
        tolerance = 0.03
    elif re.search("uncore_|amd_", events):
        tolerance = 0.025
    # A tiny share can be the difference of two large ones.
    return approx(value, rel=tolerance, abs=0.01 * percent if unit == "%" else 0)


def is_emulated(model, events):
    """On Sapphire Rapids the links are, but some kernels mix them up: test_sharing.py has that."""
    lacking = {"sapphirerapids": "m2m|upi", "skylakex": "pcu|ubox", "amdzen4": "$^"}.get(model, "uncore_")
    return not re.search(lacking, events)


def all_vendor_metrics(guest):
    return guest.once({"groups": ["vendor:all"], "scope": "system", "interval": "2s"})


@on_models(RIG_MACHINES, quick=["sapphirerapids"])
def test_vendor_metrics_have_perfs_values(boot_x86, model):
    """Those that are corrected on purpose are left to the next test."""
    report = all_vendor_metrics(boot_x86(describe(model)))
    rows = {exporter.key_of(row): row for row in report.metrics}
    recorded = exporter.expected(rig.Machine(RIG_MACHINES[model]))
    found, wanted = {}, {}
    for (name, pmu), perf in recorded.items():
        row, events = rows.get((name, pmu)) or rows.get((name, "" if pmu else "cpu_core")), " ".join(perf["events"])
        if row and not row["corrected"] and perf["window_power"] is not None and is_emulated(model, events):
            value = perf["value"] * (report.window_seconds / perf["window_s"]) ** perf["window_power"]
            found[name, pmu], wanted[name, pmu] = row["display_value"], near(value, events, perf["unit"], percent=1)
    print(f"{len(found)} of {len(recorded)} compared")
    assert {key: (found[key], wanted[key]) for key in found if found[key] != wanted[key]} == {}
    assert len(found) > 0.75 * len(recorded)


@on_models(MODELS)
def test_every_vendor_metric_is_as_on_the_simulator(boot_x86, tmp_path, model):
    spec = describe(model)
    simulated = Program(tmp_path).on(save(spec, tmp_path))
    found = {exporter.key_of(row): row["value"] for row in all_vendor_metrics(boot_x86(spec)).metrics}
    plan = json.loads(simulated.run("explain", "--format=json", "--groups=vendor:all").stdout)
    pmus = {group["name"]: counters["pmu"] for counters in plan["counters"] for group in counters["groups"]}
    inputs = {exporter.key_of(row): " ".join(row["events"] + [pmus[group] for group in row["groups"]])
              for row in plan["metrics"]}

    wanted = {}
    for row in simulated.once("--groups=vendor:all", "--scope=system", "--interval=1s").metrics:
        key = exporter.key_of(row)
        if is_emulated(model, inputs[key]):
            wanted[key] = near(row["value"], inputs[key], row["display_unit"], percent=0.01)
    print(f"{len(wanted)} compared")
    assert {key: (found.get(key), value) for key, value in wanted.items() if found.get(key) != value} == {}
    assert len(wanted) > 50


@on_models(RIG_MACHINES)
def test_the_simulators_formats_and_events_are_the_drivers(boot_x86, model):
    files = boot_x86(describe(model)).run("cd /sys/bus/event_source/devices; grep . */format/* */events/*")
    real = dict(line.rstrip(" \0").split(":", 1) for line in files.splitlines())
    pmus = {path.split("/")[0] for path in real}
    simulated = {match[1]: content for path, content in rig.Machine(RIG_MACHINES[model]).files()
                 if (match := re.fullmatch(r"sys/devices/((\w+)/(format|events)/.+)", path)) and match[2] in pmus}
    # These need hardware that is not emulated: PEBS, and the energy meters of a desktop.
    simulated = {path: content for path, content in simulated.items()
                 if not re.search("mem-(loads|stores)$|energy-(cores|gpu)", path)}
    assert "cpu/format/event" in simulated or "cpu_core/format/event" in simulated
    assert {path: real.get(path) for path in simulated} == simulated
