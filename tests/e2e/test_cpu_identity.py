"""A formula is used only on the CPUs that it is right for, whatever tables are installed."""

import json
import re
import shutil

import pytest
from pytest import approx

from harness import MACHINES, Scrape
from model_machines import TABLES, description, every_model, pmu_of, save
from portable_page import SERIES

MODELS = every_model()
# Energy needs windows of a second.
GROUPS = "--groups=" + ",".join(sorted({row["MetricGroup"] for row in SERIES.values()} - {"energy"}))
NO_TABLES = "--path.tables="
TOPDOWN = [f"topdown_{node}_ratio" for node in ("retiring", "bad_speculation", "frontend_bound", "backend_bound")]
LINKS = ("interconnect_transmit_bytes_per_second", "interconnect_receive_bytes_per_second")


def values_of(report):
    return {(row["name"], row["labels"].get("core_type")): row["value"] for row in report.metrics}


def topdown_of(report):
    return [report.value(name) for name in TOPDOWN]


def tables_for_any_cpu(folder, spec, name, rows):
    """The flag for tables in which the machine's CPU has the folder `name`, with only these rows."""
    architecture = folder / "arch" / spec["tables"].partition("/")[0]
    (architecture / name).mkdir(parents=True)
    (architecture / name / "rows.json").write_text(json.dumps(rows))
    pattern = spec["perf_cpuid"] if architecture.name == "arm64" else ".*"
    (architecture / "mapfile.csv").write_text(f"{pattern},v1,{name},core\n")
    return f"--path.tables={architecture.parent}"


# Old tables have metrics that are named like events. Any table can have a wrong code.
MISLEADING_ROWS = [
    {"MetricName": "SLOTS", "MetricExpr": "4 * cycles"},
    {"MetricName": "Instructions", "MetricExpr": "2 * cycles"},
    *({"EventName": name, "EventCode": "0x7e"} for name in ("MEM_LOAD_RETIRED.L1_MISS", "ex_ret_ops", "OP_SPEC")),
]


@pytest.mark.parametrize("machine", MACHINES)
def test_portable_series_owe_nothing_to_the_tables(pmu, tmp_path, machine):
    small, spec = pmu.on(machine, cores=1), description(machine)
    expected = values_of(small.once(GROUPS, "--scope=system"))
    # The kernel's own events are too few in a short window to be compared.
    hardware = {key: value for key, value in expected.items() if SERIES[key[0]]["MetricGroup"] != "scheduler"}
    renamed = tables_for_any_cpu(tmp_path / "renamed", spec, "renamed", [])
    (architecture,) = tmp_path.glob("renamed/arch/*")
    shutil.copytree(TABLES / spec["tables"], architecture / "renamed", dirs_exist_ok=True)
    for standard_events in (TABLES / architecture.name).glob("*.json"):
        shutil.copy(standard_events, architecture)
    misleading = tables_for_any_cpu(tmp_path / "misleading", spec, "sierraforest", MISLEADING_ROWS)
    for tables in (NO_TABLES, renamed, misleading):
        found = values_of(small.once(GROUPS, "--scope=system", tables))
        assert found.keys() == expected.keys(), tables
        assert {key: found[key] for key in hardware} == approx(hardware, rel=2e-3), tables


@pytest.mark.parametrize("machine", ["sapphirerapids-2s", "amdzen4-2s", "power9-2s"])
def test_the_counter_rules_hold_without_tables(pmu, tmp_path, machine):
    def refusals(*flags):
        log = tmp_path / f"opens-{len(flags)}"
        pmu.on(machine, cores=1).with_env(SIM_LOG=log).once(GROUPS, *flags)
        return sum(json.loads(line)["op"] == "reject" for line in log.read_text().splitlines())

    def coverages(*flags):
        return {row["name"]: row["coverage"] for row in pmu.on(machine, cores=1).once(GROUPS, *flags).metrics}

    assert refusals(NO_TABLES) == refusals()
    assert coverages(NO_TABLES) == approx(coverages(), abs=0.01)


def test_granite_rapids_counts_both_halves_of_a_channel_under_an_old_kernels_alias(pmu, tmp_path):
    spec = description("graniterapids-2s")
    channels = pmu_of(spec, "uncore_imc")
    channels["events"] = {"cas_count_read": "event=0x05,umask=0xcf", "cas_count_write": "event=0x05,umask=0xf0"}
    channels["rates"] = {"0xcf05": 0.01, "0xcf06": 0.02, "0xf005": 0.003, "0xf006": 0.004}
    report = pmu.on(save(spec, tmp_path), sockets=1).once("--groups=dram", NO_TABLES)
    for series, rate in (("dram_read_bytes_per_second", 0.03), ("dram_write_bytes_per_second", 0.007)):
        assert report.value(series) == approx(64 * rate * spec["tsc_hz"] * channels["boxes"], rel=1e-3)


def arm_guest(midr, slots, extra_stall=0):
    """Half of the slots stall, 20% in the front end. Four fifths of the operations retire."""
    spec = description("graviton4-guest")
    spec["cpu_files"]["regs/identification/midr_el1"] = f"{midr:#018x}"
    spec["pmus"][0]["rates"] = {
        "cpu_cycles": 1, "op_spec": 0.5 * slots, "op_retired": 0.4 * slots, "br_mis_pred": 0.01, "0x8162": 0.05,
        "0x003f": 0.5 * slots + extra_stall, "0x003e": 0.2 * slots + extra_stall, "0x003d": 0.3 * slots,
    }
    return spec


@pytest.mark.parametrize("tables", [[], [NO_TABLES]], ids=["tables", "none"])
@pytest.mark.parametrize("midr, slots, extra_stall, expected", [
    pytest.param(0x411fd401, 8, 0, [0.4, 0.14, 0.16, 0.3], id="V1"),
    pytest.param(0x410fd490, 5, 1, [0.4, 0.14, 0.19, 0.27], id="N2 r0p0"),
    pytest.param(0x6d0fd490, 5, 1, [0.4, 0.14, 0.19, 0.27], id="Cobalt 100"),
    pytest.param(0x410fd493, 5, 0, [0.4, 0.14, 0.19, 0.27], id="N2 r0p3"),
    pytest.param(0x410fd4f1, 8, 0, [0.4, 0.14, 0.19, 0.27], id="V2"),
    pytest.param(0x410fd8e0, 5, 0, [0.4, 0.15, 0.15, 0.3], id="N3"),
    pytest.param(0x410fd841, 10, 0, [0.4, 0.15, 0.15, 0.3], id="V3"),
])
def test_an_arm_guest_has_its_cores_topdown(pmu, tmp_path, midr, slots, extra_stall, expected, tables):
    spec = arm_guest(midr, slots, extra_stall)
    report = pmu.on(save(spec, tmp_path), cores=1).once("--groups=topdown", *tables)
    assert topdown_of(report) == approx(expected, rel=1e-3)
    assert report.value("topdown_slots_per_second") == approx(slots * spec["tsc_hz"], rel=1e-3)


def test_an_arm_cpu_is_known_from_cpuinfo_alone(pmu, tmp_path):
    spec = arm_guest(0x410fd4f1, 8)
    del spec["cpu_files"]["regs/identification/midr_el1"]
    report = pmu.on(save(spec, tmp_path), cores=1).once("--groups=topdown")
    assert topdown_of(report) == approx([0.4, 0.14, 0.19, 0.27], rel=1e-3)


@pytest.mark.parametrize("tables", [[], [NO_TABLES]], ids=["tables", "none"])
@pytest.mark.parametrize("lack", ["unlisted", "slots refused", "metrics refused"])
@pytest.mark.parametrize("machine, core_pmu", [("sapphirerapids-2s", "cpu"), ("alderlake", "cpu_core")])
def test_without_the_slots_counter_intel_has_topdown_from_programmable_events(pmu, tmp_path, machine, core_pmu, lack,
                                                                              tables):
    spec = description(machine)
    spec["pmus"] = [each for each in spec["pmus"] if each["driver"] == "core"]
    cpu = pmu_of(spec, core_pmu)
    del cpu["same"]["0x01a4"]
    cpu["rates"] |= {"0x0400": 6, "0x01a4": 6, "0x02c2": 1.5, "0x019c": 1.3, "0x10ad": 0.1, "0x02a4": 3}
    del cpu["rates"]["slots"]
    if lack == "unlisted":
        for table in ("events", "rates"):
            cpu[table] = {name: value for name, value in cpu[table].items() if not re.match("slots|topdown", name)}
    cpu["refused"] = ["0x8000/0xf8ff"] + ([] if lack == "metrics refused" else ["0x0400"])
    values = values_of(pmu.on(save(spec, tmp_path)).once("--groups=core,topdown", "--scope=system", *tables))
    core_type = "core" if core_pmu == "cpu_core" else None
    assert [values.get((name, core_type)) for name in TOPDOWN] == approx([0.25, 0.05, 0.2, 0.5], rel=1e-3)
    assert {("topdown_slots_per_second", core_type), ("cpu_frequency_hertz", core_type)} <= values.keys()


def test_a_refused_event_is_not_replaced_by_one_that_means_something_else(pmu, tmp_path):
    spec = description("skylakex-2s")
    pmu_of(spec, "cpu")["refused"] = ["0x08d1"]
    report = pmu.on(save(spec, tmp_path)).once("--groups=cache", "--scope=system")
    assert report.reasons("l1d_misses_per_instruction") == {"no_event"}
    assert report.find("l2_misses_per_instruction")


def test_a_hybrid_model_with_one_core_type_has_that_cores_formulas(pmu):
    both = pmu.on("alderlake").once("--groups=cache", "--scope=system")
    alone = pmu.on("alderlake", without=("cpu_atom",)).once("--groups=cache", "--scope=system")
    series = "l2_misses_per_instruction"
    assert alone.value(series) == approx(both.value(series, core_type="core"), rel=1e-3)


def amd(family, model, sockets):
    spec = description("amdzen5-2s")
    spec["cpuinfo"] |= {"cpu family": family, "model": model}
    spec["topology"] |= {"sockets": sockets, "cores": 1}
    return spec


@pytest.mark.parametrize("family, model, sockets", [
    pytest.param(23, 0x71, 1, id="Ryzen 3000"), pytest.param(25, 0x21, 1, id="Ryzen 5000"),
    pytest.param(25, 0x61, 1, id="Ryzen 7000"), pytest.param(26, 0x44, 1, id="Ryzen 9000"),
    pytest.param(25, 0x01, 1, id="one Milan"), pytest.param(25, 0x11, 1, id="one Genoa"),
    pytest.param(26, 0x02, 1, id="one Turin"), pytest.param(25, 0x90, 2, id="MI300"),
    pytest.param(26, 0x50, 2, id="Zen 6"),
])
def test_epycs_link_events_serve_only_between_its_sockets(pmu, tmp_path, family, model, sockets):
    report = pmu.on(save(amd(family, model, sockets), tmp_path)).once("--groups=core,interconnect")
    for series in LINKS:
        assert not report.find(series) and report.reasons(series) == {"not_on_this_cpu"}


@pytest.mark.parametrize("model, metric", [
    (0x21, "all_remote_links_outbound"), (0x61, "local_socket_outbound_data_from_all_links"),
])
def test_a_ryzen_lacks_the_link_metrics_of_the_table_that_it_shares_with_epyc(pmu, tmp_path, model, metric):
    report = pmu.on(save(amd(25, model, 1), tmp_path)).once(f"--groups=core,{metric}")
    assert report.reasons(metric) == {"not_on_this_cpu"}


@pytest.mark.parametrize("model, folder", [(0x50, "amdzen6"), (0x02, None)], ids=["newer tables", "older tables"])
def test_recent_amd_cpus_keep_their_series_under_tables_of_another_age(pmu, tmp_path, model, folder):
    spec = amd(26, model, 2)
    spec["pmus"][0]["rates"] |= {"cpu-cycles": 1, "0xc1": 2, "0x07aa": 2.4, "0x1000001a0": 1.6, "0x100001ea0": 3.2}
    tables = tables_for_any_cpu(tmp_path, spec, folder or "amdzen4", [])
    if folder is None:
        (tmp_path / "arch/x86/mapfile.csv").write_text("AuthenticAMD-25-[[:xdigit:]]+,v1,amdzen4,core\n")
    report = pmu.on(save(spec, tmp_path)).once("--groups=topdown,cache,tlb,dram", "--scope=system", tables)
    assert topdown_of(report) == approx([0.25, 0.05, 0.2, 0.4], rel=1e-3)
    assert report.unavailable == []


@pytest.mark.parametrize("machine, run_cycles, run_instructions", [
    ("power9-2s", "0x600f4", "0x500fa"), ("power10-2s", "0x200f4", "0x400fa"),
])
def test_power_leaves_out_idle_polling(pmu, tmp_path, machine, run_cycles, run_instructions):
    spec = description(machine)
    spec["topology"] |= {"sockets": 1, "cores": 1}
    pmu_of(spec, "cpu")["rates"] = {"cpu-cycles": 1, "instructions": 0.7, run_cycles: 0.25, run_instructions: 0.5,
                                    "0x400f6": 0.005}
    report = pmu.on(save(spec, tmp_path)).once("--groups=core,branch", "--scope=system")
    ticks = spec["tsc_hz"] * spec["topology"]["threads"]
    assert report.value("cycles_per_second") == approx(0.25 * ticks, rel=1e-3)
    assert report.value("instructions_per_second") == approx(0.5 * ticks, rel=1e-3)
    assert report.value("instructions_per_cycle") == approx(2, rel=1e-3)
    assert report.value("branch_mispredicts_per_instruction") == approx(0.01, rel=1e-3)
    assert 0.1 <= report.value("kernel_cycles_ratio") <= 0.3  # The simulator's range.


@pytest.mark.parametrize("model, unknown", [
    ("x86/unknown", r"l1d_|l2_|dram_|interconnect_"),
    ("x86/unknown-amd", r"l1d_|l2_|dram_|interconnect_|topdown_"),
    ("arm64/unknown", r"dram_|interconnect_|topdown_"),
])
def test_an_unknown_cpu_has_only_what_the_kernel_guarantees(pmu, tmp_path, model, unknown):
    spec = json.loads(json.dumps(MODELS[model]))
    if model == "x86/unknown":
        pmu_of(spec, "uncore_imc")["events"] = {"cas_count_read": "event=0x05,umask=0xcf"}
    report = pmu.on(save(spec, tmp_path)).once(GROUPS, "--scope=system")
    assert report.find("instructions_per_cycle") and report.find("branch_mispredict_ratio")
    for series in (name for name in SERIES if re.match(unknown, name) and "watts" not in name):
        assert report.reasons(series) == {"not_on_this_cpu"}, series


WORDS_OF_VENDOR = {
    "Intel": r"\bslots event|topdown-|uncore_|\bimc\b|\bupi\b|cycles-c?t|(tx|el)-start|mem-loads|MEM_LOAD|TOPDOWN",
    "AMD": r"amd_|umc_|ex_ret|de_no_dispatch",
    "Arm": r"(?i:stall_slot|op_spec|_refill|tlb_walk\b|br_retired)",
    "IBM": r"\bPM_|nest_",
}


@pytest.mark.parametrize("model, vendor", [
    ("x86/amdzen1", "AMD"), ("x86/amdzen5", "AMD"), ("x86/amdzen6", "AMD"), ("x86/unknown-amd", "AMD"),
    ("x86/nehalemep", "Intel"), ("x86/unknown", "Intel"), ("arm64/unknown", "Arm"), ("powerpc/power10", "IBM"),
    ("s390/cf_z16", "IBM"),
])
def test_no_reason_names_another_vendors_event(pmu, tmp_path, model, vendor):
    spec = json.loads(json.dumps(MODELS[model]))
    spec["pmus"] = [each for each in spec["pmus"] if each["driver"] == "core"]
    report = pmu.on(save(spec, tmp_path)).once(GROUPS + ",energy", NO_TABLES)
    foreign = "|".join(words for other, words in WORDS_OF_VENDOR.items() if other != vendor)
    assert report.unavailable
    assert [row for row in report.unavailable if re.search(foreign, row["detail"])] == []


@pytest.mark.parametrize("scale_unit, series, value", [
    ("100percent of branches", "pmu_vendor_it_ratio", 0.5),
    ("100percent of TLB accesses", "pmu_vendor_it_ratio", 0.5),
    ("1000M/sec", "pmu_vendor_it_per_second", 5e8),
    ("1faults/sec", "pmu_vendor_it_per_second", 0.5),
    ("8Mb/s", "pmu_vendor_it_mb_s", 4),  # Not megabytes.
    ("100furlongs", "pmu_vendor_it_furlongs", 50),
])
def test_a_unit_is_converted_only_if_it_is_known(pmu, tmp_path, scale_unit, series, value):
    rows = [{"MetricName": "it", "MetricExpr": "cycles / (2 * cycles)", "ScaleUnit": scale_unit}]
    tables = tables_for_any_cpu(tmp_path, description("vm-skylakex"), "newer", rows)
    done = pmu.on("vm-skylakex").run("once", "--format=prometheus", "--interval=100ms", "--groups=it", "--scope=system",
                                     tables)
    assert Scrape(done.stdout).value(series) == approx(value)


@pytest.mark.parametrize("stepping", [4, 7], ids=["Skylake", "Cascade Lake"])
def test_instructions_with_eight_operations_have_their_own_mask(pmu, tmp_path, stepping):
    spec = description("skylakex-2s")
    spec["cpuinfo"]["stepping"] = stepping
    pmu_of(spec, "cpu")["rates"] |= {"0x03c7": 0.1, "0x04c7": 0.02, "0x18c7": 0.03, "0x60c7": 0.2, "0x80c7": 0.05}
    name = "tma_info_system_gflops"
    row = pmu.on(save(spec, tmp_path), sockets=1, cores=1, threads=1).once(f"--groups={name}").row(name)
    assert row["value"] == approx((0.1 + 2 * 0.02 + 4 * 0.03 + 8 * 0.2 + 16 * 0.05) * spec["tsc_hz"], rel=1e-3)
    assert "8_FLOPS" in row["corrected"]


def test_an_event_of_both_threads_is_not_scaled_by_the_load_of_one(pmu, tmp_path):
    """The core's event is steady, as beside a sibling that never rests, while each thread's own come in bursts."""
    spec = description("skylakex-2s")
    pmu_of(spec, "cpu")["rates"]["0x20010d"] = 0.1
    formulas = ["INT_MISC.RECOVERY_CYCLES_ANY", *(f"r{code:x}" for code in range(0x111, 0x121))]
    config = {"groups": [], "metrics": [{"name": f"m{index}", "expr": each} for index, each in enumerate(formulas)]}
    machine = pmu.on(save(spec, tmp_path), sockets=1, cores=1).with_env(SIM_BURSTY=1)
    row = machine.once("--scope=system", config=config).row("m0")
    assert row["coverage"] < 0.5
    assert row["value"] == approx(2 * 0.1 * spec["tsc_hz"], rel=1e-4)
