"""The values of the main use cases, against the rates that the simulated machine was given and against /proc."""

import json
import re
import subprocess
import time
from pathlib import Path

import pytest
import rig
from harness import Scrape, check_metrics, needs_counters
from model_machines import WITH_VENDOR_METRICS
from pytest import approx


def perfs_answers(machine):
    return {row["name"]: row for row in json.loads((rig.HERE / f"expected/{machine}.json").read_text())["metrics"]}


def opened(log):
    return [row for row in map(json.loads, log.read_text().splitlines()) if row["op"] == "open"]


@pytest.mark.parametrize("machine, metrics", [("skylakex-2s", 4), ("sapphirerapids-2s", 3)])
def test_transactions(pmu, machine, metrics):
    report = pmu.on(machine).once("--groups=vendor:transaction", "--scope=system")
    assert len(report.metrics) == metrics
    for row in report.metrics:
        assert row["display_value"] == approx(perfs_answers(machine)[row["name"]]["value"], rel=0.001)


def test_transactions_are_unavailable_where_tsx_is_off(pmu):
    report = pmu.on("vm-skylakex").once("--groups=vendor:transaction", status=1)
    assert [row["reason"] for row in report.unavailable] == ["no_event"] * 4


def test_kernel_utilization_has_both_inputs_in_one_group(pmu, tmp_path):
    log = tmp_path / "opens"
    name = "tma_info_system_kernel_utilization"
    report = pmu.on("skylakex-2s").with_env(SIM_LOG=log).once(f"--groups={name}", "--scope=system")
    assert report.value(name) == approx(perfs_answers("skylakex-2s")[name]["value"], rel=0.001)
    rows = [row for row in opened(log) if row["cpu"] == 3]
    assert sorted(row["identity"] for row in rows) == ["cpu/0x3c/0x0/0x0/k", "cpu/0x3c/0x0/0x0/uk"]
    assert rows[0]["leader"] == rows[1]["leader"]


def test_upi_bandwidth_for_each_socket(pmu):
    report = pmu.on("skylakex-2s").once("--groups=upi_data_transmit_bw")
    for socket, megabytes in perfs_answers("skylakex-2s")["upi_data_transmit_bw"]["sockets"].items():
        series = "pmu_vendor_upi_data_transmit_bw_bytes_per_second"
        assert report.value(series, socket=socket) == approx(megabytes * 1e6, rel=0.001)


def test_an_old_table_s_upi_ll_unit_and_a_new_one_s_syntax(pmu, tmp_path):
    (tmp_path / "x86/old").mkdir(parents=True)
    (tmp_path / "x86/mapfile.csv").write_text("Model,Version,Filename,EventType\nGenuineIntel-6-55,v1,old,core\n")
    (tmp_path / "x86/old/uncore.json").write_text(json.dumps([
        {"EventName": "FLITS", "Unit": "UPI LL", "EventCode": "0x2", "UMask": "0xf"},
        {"EventName": "SLOW", "EventCode": "0xd0", "RetirementLatencyMean": 2.5},
        {"MetricName": "sent", "MetricExpr": "FLITS * 64 / 9 / 1e6 / duration_time", "ScaleUnit": "1MB/s"},
        {"MetricName": "newer", "MetricExpr": "SLOW:R * aggr_nr(msr@tsc@) if #target_cpu else 0"},
    ]))
    report = pmu.on("skylakex-2s").once("--groups=sent,newer", "--scope=system", f"--path.tables={tmp_path}")
    expected = perfs_answers("skylakex-2s")["upi_data_transmit_bw"]["value"]
    assert report.row("sent")["display_value"] == approx(expected, rel=0.001)
    assert report.value("newer") == 2.5 * 16


def test_cpi_breakdown_is_whole_in_few_groups(pmu, tmp_path):
    log = tmp_path / "opens"
    report = pmu.on("power9-2s").with_env(SIM_LOG=log).once("--groups=cpi_breakdown", "--scope=system")
    assert len(report.metrics) >= 96 and not report.unavailable
    assert len({row["leader"] for row in opened(log) if row["cpu"] == 3}) <= 24


def test_custom_metrics_refer_to_vendor_portable_and_custom_ones(pmu):
    report = pmu.on("skylakex-2s").once(config={"groups": ["instructions_per_cycle"], "scope": "system", "metrics": [
        {"name": "ipc_from_cpi", "expr": "1 / metric:cpi", "unit": "per_cycle"},
        {"name": "one", "expr": "ipc_from_cpi / instructions_per_cycle"},
        {"name": "kernel", "expr": "100 * cpu@event\\=0x3c@k / cycles", "unit": "%"},
        {"name": "foreign", "expr": "2 * stall_cpi"},
    ]})
    ipc = report.value("pmu_custom_ipc_from_cpi_per_cycle")
    assert ipc == approx(1 / perfs_answers("skylakex-2s")["cpi"]["value"], rel=1e-3)
    assert report.value("pmu_custom_one") == approx(1)
    kernel = perfs_answers("skylakex-2s")["tma_info_system_kernel_utilization"]["value"]
    assert report.value("pmu_custom_kernel_ratio") == approx(kernel, rel=0.001)
    assert report.reasons("foreign") == {"not_on_this_cpu"}


def test_a_hybrid_labels_only_what_belongs_to_one_core_type(pmu):
    report = pmu.on("alderlake").once(config={
        "groups": ["core", "scheduler", "smi_cycles", "C6_Core_Residency", "dram"], "events": ["cycles"],
        "metrics": [{"name": "each", "expr": "cycles / instructions"},
                    {"name": "both", "expr": "cpu_core@cycles@ / cpu_atom@cycles@"}]})

    def types(name):
        return sorted(row["labels"].get("core_type", "") for row in report.find(name))

    assert types("instructions_per_cycle") == types("each") == types("cycles") == ["atom", "core"]
    shared = ("context_switches_per_second", "dram_read_bytes_per_second")
    for name in (*shared, "smi_cycles", "C6_Core_Residency", "both"):
        assert types(name) == [""], name

    refused = pmu.on("alderlake", unprivileged=True).once(status=1)
    assert [row["labels"] for name in shared for row in refused.absent(name)] == [{}, {}]
    assert len(refused.absent("instructions_per_cycle")) == 2


@pytest.mark.parametrize("machine", WITH_VENDOR_METRICS)
def test_no_series_changes_size_with_the_interval_and_sockets_add_up(pmu, machine):
    small = pmu.on(machine, cores=1)

    def by_series(*flags):
        values = {}
        for row in small.once("--groups=vendor:all", *flags).metrics:
            values.setdefault((row["series"], row["labels"].get("core_type")), []).append(row["value"])
        # A CPU has about 20 system interrupts a second: too few for these windows.
        return {key: numbers for key, numbers in values.items() if "_smi_" not in key[0]}

    system, by_socket = by_series("--scope=system", "--interval=300ms"), by_series("--scope=socket", "--interval=300ms")
    longer = by_series("--scope=system", "--interval=900ms")
    assert longer.keys() == system.keys() == by_socket.keys() and len(system) > 35
    for key, (value,) in system.items():
        assert longer[key] == [approx(value, rel=0.02, abs=1e-4)], key
        if key[0].endswith("_per_second"):
            assert sum(by_socket[key]) == approx(value, rel=0.02), key
        elif key[0].endswith(("_hertz", "_seconds", "_residency_ratio")):
            assert 0.98 * min(by_socket[key]) <= value <= 1.02 * max(by_socket[key]), key


@pytest.mark.parametrize("machine, first_level_nodes", [
    ("skylakex-2s", 4), ("vm-skylakex", 4), ("sapphirerapids-2s", 4), ("alderlake", 8), ("amdzen4-2s", 5),
    ("amdzen5-2s", 5), ("neoverse-n2", 4), ("power9-2s", 0), ("power10-2s", 0),
])
def test_promtool_accepts_every_vendor_metric(pmu, machine, first_level_nodes):
    small = pmu.on(machine, cores=1)
    done = small.run("once", "--format=prometheus", "--interval=100ms", "--groups=vendor:all,topdown")
    check_metrics(done.stdout)
    first_level = Scrape(done.stdout).find("pmu_breakdown_ratio", level="1", socket="0")
    assert len(first_level) == first_level_nodes


@pytest.mark.parametrize("scope, places, labels", [
    ("system", 1, []), ("socket", 2, ["socket"]), ("die", 4, ["socket", "die"]),
    ("numa_node", 2, ["socket", "numa_node"]), ("l3", 4, ["socket", "die", "numa_node", "l3"]),
    ("core", 8, ["socket", "die", "numa_node", "l3", "core"]),
    ("cpu", 16, ["socket", "die", "numa_node", "l3", "core", "cpu"]),
])
def test_every_scope_divides_the_same_whole(pmu, scope, places, labels):
    report = pmu.on("amdzen4-2s").once("--groups=macro_ops_retired,l3_misses,dram", f"--scope={scope}")
    for name in ("macro_ops_retired", "l3_misses"):
        in_100_seconds = 100 * sum(row["value"] for row in report.find(name))
        assert in_100_seconds == approx(perfs_answers("amdzen4-2s")[name]["value"], rel=0.001)
    assert [sorted(row["labels"]) for row in report.find("macro_ops_retired")] == [sorted(labels)] * places
    assert len(report.find("l3_misses")) == min(places, 4)
    assert len(report.find("dram_read_bytes_per_second")) == min(places, 2)


def test_sub_numa_clusters_do_not_split_uncore_traffic(pmu):
    report = pmu.on("sapphirerapids-2s").once("--groups=core,dram", "--scope=numa_node")
    assert len(report.find("cycles_per_second")) == 4
    assert [row["labels"] for row in report.find("dram_read_bytes_per_second")] == [{"socket": "0"}, {"socket": "1"}]


def test_offline_and_excluded_cpus_are_never_touched_whatever_our_affinity(pmu, tmp_path):
    log = tmp_path / "opens"
    machine = pmu.on("skylakex-2s", offline="0,5").with_env(SIM_LOG=log).under("taskset", "2")
    report = machine.once(config={"groups": ["core", "dram", "scheduler"], "scope": "cpu", "exclude_cpus": "4,6-7"})
    touched = {json.loads(line)["cpu"] for line in log.read_text().splitlines()}
    assert touched == {1, 2, 3, *range(8, 16)}
    assert {int(row["labels"]["cpu"]) for row in report.find("cycles_per_second")} == touched
    assert report.value("dram_read_bytes_per_second", socket="0") > 0
    assert report.reasons("dram_read_bytes_per_second", socket="1") == {"excluded"}


def test_a_missing_pmu_costs_only_its_metrics_and_no_permission_still_serves(pmu):
    report = pmu.on("skylakex-2s", without=("uncore_imc", "msr")).once()
    assert {row["name"]: row["reason"] for row in report.unavailable} == {
        "dram_read_bytes_per_second": "no_pmu", "dram_write_bytes_per_second": "no_pmu",
        "topdown_smt_contention_ratio": "not_on_this_cpu"}
    assert report.value("cpu_frequency_hertz", socket="0") == approx(2.1e9 * 1.2, rel=0.1)

    exporter = pmu.on("skylakex-2s", unprivileged=True).serve()
    assert exporter.wait_for("pmu_metric_unavailable").reasons("pmu_cycles_per_second") == {"permission"}
    for _ in range(10):
        exporter.next_window()
    assert exporter.log().count("unavailable (permission)") == 1


def test_energy_needs_windows_of_a_second(pmu):
    sky = pmu.on("skylakex-2s")
    assert sky.once("--groups=energy,core", "--interval=900ms").reasons("package_power_watts") == {"limit"}
    assert 50 < sky.once("--groups=energy", "--interval=1s").value("package_power_watts", socket="0") < 200


@needs_counters
def test_context_switches_agree_with_proc_stat(pmu):
    def switches():
        return time.time(), int(re.search(r"^ctxt (\d+)", Path("/proc/stat").read_text(), re.MULTILINE)[1])

    def count_at(moment):
        """The kernel's counts just before and just after."""
        return (max(count for when, count in history if when < moment),
                min(count for when, count in history if when > moment))

    history = [switches()]
    exporter = pmu.serve("--scope=system", interval=None)
    with subprocess.Popen(["timeout", "1.5", "sh", "-c", "while :; do sleep 0; done"]) as load:
        while load.poll() is None or not exporter.scrape().find("pmu_context_switches_total"):
            history.append(switches())
            time.sleep(0.005)
    scrape = exporter.scrape()
    history.append(switches())
    check_metrics(scrape.text)

    end, length = scrape.value("pmu_window_end_timestamp_seconds"), scrape.value("pmu_window_duration_seconds")
    at_start, at_end = count_at(end - length), count_at(end)
    counted = scrape.value("pmu_context_switches_per_second") * length
    assert 0.95 * (at_end[0] - at_start[1]) <= counted <= 1.05 * (at_end[1] - at_start[0])
    assert scrape.value("pmu_context_switches_total") == approx(counted, rel=0.05)
