"""Machines with several dies, unlike cores, hidden CPUs, or firmware that says little."""

import json
from fnmatch import fnmatchcase

import pytest
import rig
from pytest import approx

from model_machines import description, every_model, pmu_of, save
from rates import Event, Rates

DRAM = "dram_read_bytes_per_second"
UNCORE_HERTZ = 2e9


def labels_of(report, metric, label):
    return sorted(int(row["labels"][label]) for row in report.find(metric))


def true_dram_reads(socket):
    machine = rig.Machine("skylakex-2s", rig.Options(cores=2, threads=1))
    with Rates(machine) as rates:
        return 64 * sum(rates.each(Event("uncore_imc", 0x304), [c.cpu for c in machine.cpus if c.socket == socket]))


def cascade_lake():
    spec = description("skylakex-2s")
    spec["cpuinfo"]["stepping"] = 7
    return spec


@pytest.mark.parametrize("scope", ["system", "socket", "die"])
@pytest.mark.parametrize("spec, clock", [
    (description("skylakex-2s"), "0x00"), (cascade_lake(), "0x00"), (description("sapphirerapids-2s"), "0x01"),
], ids=["skylake", "cascade_lake", "sapphire_rapids"])
def test_a_second_die_changes_no_frequency_or_latency(pmu, tmp_path, spec, clock, scope):
    pmu_of(spec, "uncore_cha")["rates"] = {clock: UNCORE_HERTZ / spec["tsc_hz"]}
    path = save(spec, tmp_path)
    flags = ("--groups=vendor:all", f"--scope={scope}")
    one, two = pmu.on(path).once(*flags), pmu.on(path, dies=2).once(*flags)
    for name in ("uncore_frequency", "UNCORE_FREQ", "tma_info_system_uncore_frequency"):
        places = {"system": 1, "socket": 2, "die": 4}[scope]
        assert [row["value"] for row in two.find(name)] == approx([UNCORE_HERTZ] * places, rel=1e-3), name
    latencies = {row["name"] for row in one.metrics if row["series"].endswith("_seconds")}
    assert any(fnmatchcase(name, "llc_*_latency") for name in latencies)
    for name in latencies:
        # Each die has a mix of events of its own, which moves a ratio a little. The fault would halve it.
        assert two.find(name)[0]["value"] == approx(one.find(name)[0]["value"], rel=0.25), name


def test_a_module_with_fewer_than_four_cores_online_has_its_residency(pmu, tmp_path):
    spec = every_model()["x86/sierraforest"]
    spec["topology"] |= {"cores": 8, "threads": 1, "cores_per_module": 4}
    modules = {"name": "cstate_module", "scope": "module", "events": {"c6-residency": "event=0x00"},
               "rates": {"c6-residency": 0.3}}
    spec["pmus"].append(pmu_of(spec, "cstate_core") | modules)
    report = pmu.on(save(spec, tmp_path), offline="1-2,7").once("--groups=C6_Module_Residency")
    assert report.value("C6_Module_Residency") == approx(0.3, rel=1e-3)


def test_aggr_nr_counts_the_l3s_where_a_die_has_several(pmu, tmp_path):
    spec = description("amdzen4-2s")
    spec["topology"]["die_per_l3"] = False
    config = {"groups": [], "metrics": [{"name": "readers", "expr": "aggr_nr(l3_lookup_state.l3_miss)"}]}
    assert pmu.on(save(spec, tmp_path)).once(config=config).value("readers", socket="0") == 2


def test_only_the_core_type_that_has_smt_says_so(pmu):
    config = {"groups": [], "metrics": [{"name": "threads", "expr": "cycles / cycles * (2 if #SMT_on else 1)"}]}
    report = pmu.on("alderlake").once(config=config)
    assert [report.value("threads", core_type=kind) for kind in ("core", "atom")] == approx([2, 1])


def test_big_and_little_cores_under_one_pmu_get_no_formula_of_either(pmu, tmp_path):
    cortex_a510 = {"sys/devices/system/cpu/cpu7/regs/identification/midr_el1": "0x00000000410fd460"}
    config = {"groups": ["core", "topdown"], "metrics": [{"name": "own", "expr": "#slots * cycles"}]}
    report = pmu.on(save(description("neoverse-n2") | {"files": cortex_a510}, tmp_path)).once(config=config)
    assert report.find("instructions_per_cycle") and not [row for row in report.metrics if "topdown" in row["name"]]
    assert "cores of different widths" in report.absent("own")[0]["detail"]


def test_a_core_whose_other_thread_is_offline_has_all_its_slots(pmu):
    flags = ("--groups=topdown,TopdownL1", "--scope=core")
    without_smt = pmu.on("skylakex-2s", sockets=1, cores=2, threads=1).once(*flags)
    mixed = pmu.on("skylakex-2s", sockets=1, cores=2, offline="2").once(*flags)
    expected = {row["name"]: row["value"] for row in without_smt.metrics if row["labels"]["core"] == "0"}
    assert {"topdown_slots_per_second", "topdown_backend_bound_ratio", "tma_bad_speculation"} <= set(expected)
    assert {name: mixed.value(name, core="0") for name in expected} == approx(expected, rel=1e-3)


def test_a_lone_thread_stands_in_for_its_sibling_only_in_formulas(pmu):
    events = ["cycles", "CPU_CLK_UNHALTED.THREAD_ANY"]
    config = {"groups": [], "events": events, "scope": "core", "metrics": [{"name": "m", "expr": " / ".join(events)}]}
    report = pmu.on("skylakex-2s", sockets=1, cores=2, offline="2").once(config=config)
    assert report.value(events[1], core="0") == approx(report.value(events[0], core="0"), rel=0.01)
    assert report.value("m", core="0") == approx(0.5, rel=1e-3)


def test_a_core_type_that_is_offline_is_named_as_the_cause(pmu):
    atoms = rig.format_list(cpu.cpu for cpu in rig.Machine("alderlake").cpus if cpu.atom)
    config = {"groups": ["core"], "events": ["cpu_atom/cycles/"]}
    [row] = pmu.on("alderlake", offline=atoms).once(config=config).absent("cpu_atom/cycles/")
    assert row["detail"] == "no CPU of the cpu_atom PMU is online"


def test_in_a_container_that_hides_cpus_dram_has_the_label_of_its_socket(pmu):
    container = pmu.on("skylakex-2s", cores=2, threads=1, hidden="1-2")
    report = container.once("--groups=core,dram")
    assert labels_of(report, DRAM, "socket") == [0]
    assert report.value(DRAM) == approx(true_dram_reads(socket=0), rel=1e-3)
    assert report.reasons(DRAM, socket="1") == {"excluded"}
    assert labels_of(report, "cycles_per_second", "socket") == [0, 1]


@pytest.mark.parametrize("machine, options, scope, metric", [
    ("skylakex-2s", {"hidden": "1-2"}, "system", DRAM),
    ("skylakex-2s", {"hidden": "2-3"}, "system", DRAM),
    ("skylakex-2s", {"hidden": "0,2"}, "socket", DRAM),
    ("skylakex-2s", {"hidden": "1,3", "dies": 2}, "socket", DRAM),
    ("skylakex-2s", {"hidden": "1,3"}, "socket", "llc_data_read_mpi_demand_plus_prefetch"),
    ("amdzen4-2s", {"hidden": "1-2"}, "system", DRAM),
    ("amdzen4-2s", {"hidden": "1,3"}, "socket", "l3_misses"),
])
def test_a_sum_that_lacks_a_hidden_cpus_part_is_absent(pmu, machine, options, scope, metric):
    report = pmu.on(machine, cores=2, threads=1, **options).once(f"--groups=core,{metric}", f"--scope={scope}")
    [row] = report.absent(metric)
    assert not report.find(metric) and row["reason"] == "excluded" and "lxcfs" in row["detail"]


def test_a_thread_whose_sibling_is_hidden_has_only_its_share_of_the_slots(pmu):
    options = {"sockets": 1, "cores": 1}
    with Rates(rig.Machine("skylakex-2s", rig.Options(**options))) as rates:
        cycles, alone, running = (sum(rates.each(Event("cpu", code), [0])) for code in (0x3c, 0x23c, 0x13c))
    report = pmu.on("skylakex-2s", hidden="1", **options).once("--groups=topdown,tma_bad_speculation")
    assert report.value("topdown_slots_per_second") == approx(2 * cycles * (1 + alone / running), rel=1e-3)
    assert report.reasons("tma_bad_speculation") == {"excluded"}


def nul_after_node_lists():
    return {f"sys/devices/system/node/node{node}/cpulist": f"{cpus}\n\0"
            for node, cpus in enumerate(("0-3,8-11", "4-7,12-15"))}


@pytest.mark.parametrize("changes, l3s", [
    ({"cpu_files": {"topology/physical_package_id": -1}}, 2),
    ({"cpu_files": {"topology/physical_package_id": 0}}, 2),
    ({"cpu_files": {"topology/core_id": -1}}, 2),
    ({"cpu_files": {"topology/*_id": None, "cache/*/id": None}}, 2),
    ({"cpu_files": {"cache/index3/id": 0, "cache/index3/shared_cpu_list": "0-15"}}, 1),
    ({"cpu_files": {"cache/index3/id": 0, "cache/index3/shared_cpu_list": "{cpu}"}}, 16),
    ({"files": nul_after_node_lists()}, 2),
    ({"files": {"sys/devices/system/cpu/cpu[37]/cache/index3/*": None,
                "sys/devices/system/cpu/cpu0/cache/index3/shared_cpu_list": "0-2,8-11",
                "sys/devices/system/cpu/cpu4/cache/index3/shared_cpu_list": "4-6,12-15"}}, 4),
], ids=["no_package_ids", "equal_package_ids", "no_core_ids", "no_id_files", "l3_under_two_packages", "equal_l3_ids",
        "nul_after_lists", "cpus_without_l3"])
def test_the_lists_of_siblings_decide_the_topology(pmu, tmp_path, changes, l3s):
    machine = pmu.on(save(description("skylakex-2s") | changes, tmp_path))
    for scope, places in {"socket": 2, "numa_node": 2, "l3": l3s, "core": 8}.items():
        rows = machine.once("--groups=cycles_per_second", f"--scope={scope}").metrics
        assert len(rows) == len({json.dumps(row["labels"]) for row in rows}) == places, scope


def test_a_power10_partition_has_its_sockets_though_it_is_told_no_ids(pmu):
    report = pmu.on("power10-2s").once("--groups=cycles_per_second")
    assert labels_of(report, "cycles_per_second", "socket") == [0, 1]
