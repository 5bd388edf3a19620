"""The portable series: their values on the simulated machines, and their formulas on every model."""

import re

import pytest
from pytest import approx

import portable_page
from harness import MACHINES, Scrape
from model_machines import TABLES, cpu_id_of, description, every_model, pmu_of, save
from portable_page import FAMILIES, FAMILY_ROWS, SERIES, applies, has_formula, identify, verified_on_rig

MODELS = every_model()
EVERY_GROUP = "--groups=" + ",".join(sorted({row["MetricGroup"] for row in SERIES.values()}))
# Energy needs windows of a second, which the tests of all models cannot afford.
QUICK_GROUPS = EVERY_GROUP.replace("energy,", "")
TOPDOWN = ("retiring", "bad_speculation", "frontend_bound", "backend_bound")

INTEL = {
    "instructions_per_second": "tma_info_inst_mix_instructions",
    "cycles_per_second": "tma_info_thread_clks",
    "instructions_per_cycle": "tma_info_thread_ipc",
    "kernel_cycles_ratio": "tma_info_system_kernel_utilization",
    "cpu_frequency_hertz": "tma_info_system_core_frequency",
    "topdown_slots_per_second": "tma_info_thread_slots",
    **{f"topdown_{node}_ratio": f"tma_{node}" for node in TOPDOWN},
    "l1d_misses_per_instruction": "tma_info_memory_l1mpki",
    "l2_misses_per_instruction": "tma_info_memory_l2mpki",
    "llc_misses_per_instruction": "tma_info_memory_l3mpki",
    "branches_per_second": "tma_info_inst_mix_instructions / tma_info_inst_mix_ipbranch",
    "branch_mispredict_ratio": "tma_info_inst_mix_ipbranch / tma_info_bad_spec_ipmispredict",
    "branch_mispredicts_per_instruction": "1 / tma_info_bad_spec_ipmispredict",
    "dtlb_walks_per_instruction": "tma_info_memory_tlb_load_stlb_mpki + tma_info_memory_tlb_store_stlb_mpki",
    "itlb_walks_per_instruction": "tma_info_memory_tlb_code_stlb_mpki",
}
INTEL_SERVER = INTEL | {
    "cpu_frequency_hertz": "cpu_operating_frequency",
    "dram_read_bytes_per_second": "memory_bandwidth_read",
    "dram_write_bytes_per_second": "memory_bandwidth_write",
    "interconnect_transmit_bytes_per_second": "upi_data_transmit_bw",
    "interconnect_receive_bytes_per_second": "upi_data_receive_bw",
    "transaction_cycles_ratio": "tsx_transactional_cycles",
    "transaction_aborted_cycles_ratio": "tsx_aborted_cycles",
    "cycles_per_transaction": "tsx_cycles_per_transaction",
}
NEOVERSE = {
    "instructions_per_cycle": "ipc",
    **{f"topdown_{node}_ratio": node for node in TOPDOWN},
    "l1d_misses_per_instruction": "l1d_cache_mpki",
    "l2_misses_per_instruction": "l2_cache_mpki",
    "llc_misses_per_instruction": "ll_cache_read_mpki",
    "branch_mispredict_ratio": "branch_misprediction_ratio",
    "branch_mispredicts_per_instruction": "branch_mpki",
    "dtlb_walks_per_instruction": "dtlb_mpki",
    "itlb_walks_per_instruction": "itlb_mpki",
}
# For each machine and core type, the portable series in terms of the vendor's, all in base units.
VENDOR_EQUIVALENTS = {
    ("skylakex-2s", ""): INTEL_SERVER | {"cycles_per_elision": "tsx_cycles_per_elision"},
    ("sapphirerapids-2s", ""): INTEL_SERVER,
    ("vm-skylakex", ""): INTEL | {"cpu_frequency_hertz": "cpu_operating_frequency"},
    ("alderlake", "core"): INTEL,
    ("alderlake", "atom"): {
        "instructions_per_cycle": "tma_info_core_ipc",
        "kernel_cycles_ratio": "tma_info_system_kernel_utilization",
        **{f"topdown_{node}_ratio": f"tma_{node}" for node in TOPDOWN},
        "branch_mispredict_ratio": "tma_info_br_mispredict_bound_branch_mispredict_ratio",
        "branch_mispredicts_per_instruction": "1 / tma_info_br_inst_mix_ipmispredict",
    },
    ("amdzen4-2s", ""): {
        **{f"topdown_{node}_ratio": node for node in (*TOPDOWN, "smt_contention")},
        "topdown_slots_per_second": "total_dispatch_slots",
        "branch_mispredict_ratio": "branch_misprediction_ratio",
        "dtlb_walks_per_instruction": "l2_dtlb_misses / instructions_per_second",
        "itlb_walks_per_instruction": "l2_itlb_misses / instructions_per_second",
        "dram_read_bytes_per_second": "umc_mem_read_bandwidth",
        "dram_write_bytes_per_second": "umc_mem_write_bandwidth",
        "interconnect_transmit_bytes_per_second": "local_socket_outbound_data_from_all_links",
    },
    ("amdzen5-2s", ""): {
        **{f"topdown_{node}_ratio": node for node in (*TOPDOWN, "smt_contention")},
        "dtlb_walks_per_instruction": "l2_dtlb_misses_pti",
        "itlb_walks_per_instruction": "l2_itlb_misses_pti",
        "dram_read_bytes_per_second": "umc_mem_read_bandwidth",
        "dram_write_bytes_per_second": "umc_mem_write_bandwidth",
    },
    ("neoverse-n2", ""): NEOVERSE,
    ("graviton4-guest", ""): NEOVERSE,
    ("power9-2s", ""): {
        "instructions_per_cycle": "1 / run_cpi",
        "l1d_misses_per_instruction": "l1_ld_miss_rate_percent",
        "l2_misses_per_instruction": "l2_ld_miss_rate_percent",
        "llc_misses_per_instruction": "l3_ld_miss_rate_percent",
        "dtlb_walks_per_instruction": "dtlb_miss_rate_percent",
        "itlb_walks_per_instruction": "itlb_miss_rate_percent",
    },
}
NAME = re.compile(r"[a-z]\w+")


def core_type_of(core_pmu):
    return core_pmu.removeprefix("cpu_")


def values_of(report, core_type=""):
    """At system scope: the values of one core type, and those that belong to none."""
    rows = [row for row in report.metrics if row["labels"].get("core_type", core_type) == core_type]
    return {row["name"]: row["value"] for row in rows}


def test_the_page_is_up_to_date():
    assert portable_page.PAGE.read_text() == portable_page.render(), "run tests/e2e/portable_page.py"


@pytest.mark.parametrize("machine, core_type", VENDOR_EQUIVALENTS)
def test_portable_series_agree_with_the_vendors(pmu, machine, core_type):
    equivalents = VENDOR_EQUIVALENTS[machine, core_type]
    vendor = sorted(set(NAME.findall(" ".join(equivalents.values()))) - set(SERIES))
    values = values_of(pmu.on(machine).once(",".join([QUICK_GROUPS, *vendor]), "--scope=system"), core_type)
    for series, formula in equivalents.items():
        assert values[series] == approx(eval(formula, {}, values), rel=1e-3), series


@pytest.mark.parametrize("family", [family for family in FAMILIES if family.rig_machine], ids=lambda each: each.title)
def test_what_the_page_credits_to_the_rig_has_a_value_there_and_nothing_else_has(pmu, family):
    report = pmu.on(family.rig_machine).once(EVERY_GROUP, "--scope=system", "--interval=1s")
    values = values_of(report, core_type_of(family.core_pmu))
    assert set(values) == verified_on_rig(family)
    assert all(value > 0 for value in values.values()), values


@pytest.mark.parametrize("machine", MACHINES)
def test_the_default_selection_counts_every_series_a_sixth_of_the_time(pmu, machine):
    # POWER's watchdog runs on a timer, and takes no counter.
    report = pmu.on(machine, nmi_watchdog=int(not machine.startswith("power"))).once()
    names = {row["name"] for row in report.metrics}
    assert {"instructions_per_cycle", "branch_mispredict_ratio", "l1d_misses_per_instruction"} <= names
    assert not [row for row in report.unavailable if row["reason"] == "not_scheduled"]
    assert {row["name"]: row["coverage"] for row in report.metrics if row["coverage"] < 1 / 6 - 1e-3} == {}


def test_a_guest_with_smt_and_no_any_thread_events_has_topdown(pmu):
    values = values_of(pmu.on("vm-skylakex", threads=2).once("--groups=topdown", "--scope=system"))
    assert sum(values[f"topdown_{node}_ratio"] for node in TOPDOWN) == approx(1, rel=1e-3)


@pytest.mark.parametrize("model, outer_begin", [("power8", "0x20ac"), ("power9", "0x2094")])
def test_power_transactions(pmu, tmp_path, model, outer_begin):
    spec = every_model()[f"powerpc/{model}"]
    running, transactional, committed = "0x600f4", "0x10060", "0x2e012"
    pmu_of(spec, "cpu")["rates"] |= {running: 0.8, transactional: 0.2, committed: 0.12, outer_begin: 0.001}
    report = pmu.on(save(spec, tmp_path)).once("--groups=transaction", "--scope=system")
    assert values_of(report) == approx({
        "transaction_cycles_ratio": 0.25, "transaction_aborted_cycles_ratio": 0.1, "cycles_per_transaction": 200,
    }, rel=1e-3)
    assert report.reasons("cycles_per_elision") == {"not_on_this_cpu"}


def test_transactions_on_a_hybrid_are_a_share_of_the_performance_cores_cycles(pmu, tmp_path):
    spec = description("alderlake")
    with_tsx, core = pmu_of(description("sapphirerapids-2s"), "cpu"), pmu_of(spec, "cpu_core")
    core["format"], core["events"] = with_tsx["format"], with_tsx["events"]
    core["rates"] |= {"cpu-cycles": 1.2, "cycles-t": 0.3, "cycles-ct": 0.18, "tx-start": 0.002}
    report = pmu.on(save(spec, tmp_path)).once("--groups=transaction,vendor:transaction", "--scope=system")
    for series, vendors, expected in [("transaction_cycles_ratio", "tsx_transactional_cycles", 0.25),
                                      ("transaction_aborted_cycles_ratio", "tsx_aborted_cycles", 0.1),
                                      ("cycles_per_transaction", "tsx_cycles_per_transaction", 150)]:
        assert report.value(series, core_type="core") == approx(expected, rel=1e-3)
        assert report.value(vendors) == approx(expected, rel=1e-3)
        assert report.reasons(series, core_type="atom") == {"not_on_this_cpu"}


def test_with_tsx_off_there_is_no_made_up_zero(pmu):
    report = pmu.on("vm-skylakex").once("--groups=core,transaction")
    for series in ("transaction_cycles_ratio", "transaction_aborted_cycles_ratio", "cycles_per_transaction"):
        assert not report.find(series) and report.reasons(series) == {"no_event"}


UPI_CONFIG = {"groups": ["core", "interconnect"], "events": ["UPI_DATA_BANDWIDTH_TX"], "interval": "200ms"}


def test_the_upi_event_gives_bytes_over_all_links_of_a_socket(pmu, tmp_path):
    spec = description("skylakex-2s")
    links = pmu_of(spec, "uncore_upi")
    links["rates"]["0x0f02"] = 0.09
    expected = 0.09 * spec["tsc_hz"] * links["boxes"] * 64 / 9
    scrape = Scrape(pmu.on(save(spec, tmp_path)).run("once", "--format=prometheus", config=UPI_CONFIG).stdout)
    for socket in "01":
        assert scrape.value("pmu_interconnect_transmit_bytes_per_second", socket=socket) == approx(expected, rel=1e-3)
        sent = scrape.value("pmu_event_total", event="UPI_DATA_BANDWIDTH_TX", unit="bytes", socket=socket)
        assert sent / scrape.value("pmu_window_duration_seconds") == approx(expected, rel=0.02)


def test_the_upi_event_belongs_to_other_cpus_where_there_is_no_upi(pmu):
    assert pmu.on("amdzen4-2s").once(config=UPI_CONFIG).reasons("UPI_DATA_BANDWIDTH_TX") == {"not_on_this_cpu"}


def test_every_x86_and_power_model_has_a_machine():
    folders = {str(path.parent.relative_to(TABLES)) for path in TABLES.glob("x86/*/*.json")}
    folders |= {str(path.parent.relative_to(TABLES)) for path in TABLES.glob("powerpc/*/*.json")}
    assert folders and folders <= set(MODELS), "add the new models to model_machines.py"


def core_pmus_of(spec):
    return [pmu["name"] for pmu in spec["pmus"] if pmu["driver"] == "core"]


@pytest.mark.parametrize("model", [model for model in MODELS if cpu_id_of(MODELS[model])])
def test_every_portable_formula_resolves_without_tables_on_every_model_that_it_claims(pmu, tmp_path, model):
    """Each row also runs as a custom metric, so that a fallback cannot hide one that fails."""
    spec = MODELS[model]
    cpu_id = cpu_id_of(spec)
    rows = {(f"row{number}", core_pmu): row for number, row in enumerate(FAMILY_ROWS) for core_pmu in core_pmus_of(spec)
            if "MetricExpr" in row and applies(row, cpu_id, core_pmu)}
    formulas = {name: row["MetricExpr"] for (name, _), row in rows.items()}
    config = {"metrics": [{"name": name, "expr": formula} for name, formula in formulas.items()]} if rows else None
    report = pmu.on(save(spec, tmp_path)).once(QUICK_GROUPS, "--scope=system", "--path.tables=", config=config)
    for (name, core_pmu), row in rows.items():
        # The machines have the memory controller of a recent client only.
        if "uncore_imc@data_" not in row["MetricExpr"]:
            assert name in values_of(report, core_type_of(core_pmu)), (row, report.absent(name))
    for family in FAMILIES:
        if identify(cpu_id) in map(identify, family.cpu_ids) and model != "x86/unknown-amd":
            depend_on_the_host = {name for name in SERIES if re.search("transaction|elision|watts", name)}
            promised = {name for name in SERIES if has_formula(name, family)} - depend_on_the_host
            found = set(values_of(report, core_type_of(family.core_pmu))) & set(SERIES)
            # A borrowed machine has arbitrary rates for another family's top-down events.
            found |= {row["name"] for row in report.unavailable
                      if row["name"].startswith("topdown_") and re.search("possible range|add up to 1", row["detail"])}
            assert promised == found - depend_on_the_host
