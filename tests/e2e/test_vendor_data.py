"""What events/ adds to the vendors' tables: corrections, units, trees and former names."""

import json
import re
import shutil

import pytest
from pytest import approx

from harness import Scrape, check_metrics
from model_machines import TABLES, arm_with_every_chip, description, every_model, pmu_of, save

MODELS = every_model()


@pytest.mark.parametrize("scope", ["system", "socket"])
def test_corrected_metrics_have_their_true_values(pmu, tmp_path, scope):
    spec = description("skylakex-2s")
    tsc_hertz = spec["tsc_hz"]
    pmu_of(spec, "cpu")["rates"] |= {"cpu-cycles": 0.6, "0x0300": 0.5}
    pmu_of(spec, "cstate_core")["rates"] = {"c6-residency": 0.3}
    pmu_of(spec, "cstate_pkg")["rates"] = {"c6-residency": 0.2}
    pmu_of(spec, "uncore_cha").update(boxes=7, rates={"0x00": 0.8})
    pmu_of(spec, "uncore_imc")["rates"] = {"0x00": 0.5, "0x10": 0.01, "0x80": 0.42}
    truths = {
        "tma_info_system_core_frequency": 1.2 * tsc_hertz,
        "tma_info_system_cpu_utilization": 0.5,
        "cpu_utilization": 0.5,
        "C6_Core_Residency": 0.3,
        "C6_Pkg_Residency": 0.2,
        "uncore_frequency": 0.8 * tsc_hertz,
        "tma_info_system_uncore_frequency": 0.8 * tsc_hertz,
        "tma_info_system_mem_dram_read_latency": 42 / (0.5 * tsc_hertz),
    }
    report = pmu.on(save(spec, tmp_path)).once(f"--groups={','.join(truths)}", f"--scope={scope}")
    for name, truth in truths.items():
        values = [row["value"] for row in report.find(name)]
        assert values == approx([truth] * (2 if scope == "socket" else 1), rel=1e-3), name


def test_skylakes_request_filters_reach_the_bits_that_the_driver_keeps(pmu, tmp_path):
    log = tmp_path / "opens.jsonl"
    pmu.on("skylakex-2s").with_env(SIM_LOG=log).once("--groups=numa_reads_addressed_to_local_dram")
    identities = {json.loads(line).get("identity", "") for line in log.read_text().splitlines()}
    filters = {int(identity.split("/")[2], 16) for identity in identities if identity.startswith("uncore_cha")}
    assert filters - {0} == {0x40431 << 32, 0x40432 << 32}


def test_a_correction_lapses_when_the_table_has_another_formula(pmu, tmp_path):
    name = "tma_info_system_core_frequency"
    assert pmu.on("skylakex-2s").once(f"--groups={name}", "--scope=system").row(name)["corrected"]

    folder = tmp_path / "arch/x86/skylakex"
    folder.mkdir(parents=True)
    shutil.copy(TABLES / "x86/mapfile.csv", folder.parent)
    (folder / "metrics.json").write_text(json.dumps([{"MetricName": name, "MetricExpr": "2.5 * cycles / cycles"}]))
    row = pmu.on("skylakex-2s").once(f"--groups={name}", "--scope=system", f"--path.tables={tmp_path}/arch").row(name)
    assert (row["corrected"], row["value"]) == (None, approx(2.5e9))


def test_sierra_forests_percentages_are_scaled_once(pmu, tmp_path):
    names = ("tma_info_bottleneck_mem_exec_bound_cycles", "tma_info_bottleneck_%_mem_exec_bound_cycles")
    config = {"groups": list(names), "metrics": [{"name": "share", "expr": "LD_HEAD.ANY_AT_RET / cycles"}]}
    report = pmu.on(save(MODELS["x86/sierraforest"], tmp_path)).once(config=config)
    assert [report.value(name) for name in names] == approx([report.value("share")] * 2, rel=1e-3)
    assert report.row(names[0])["series"] != report.row(names[1])["series"]


@pytest.mark.parametrize("model", ["power8", "power9"])
def test_powers_cpi_tree_adds_up(pmu, tmp_path, model):
    machine = pmu.on(save(MODELS[f"powerpc/{model}"], tmp_path))
    scrape = Scrape(machine.run("once", "--format=prometheus", "--groups=cpi_breakdown", "--interval=100ms").stdout)
    family = "pmu_breakdown_cycles_per_instruction"
    assert scrape.total(family, level="1") == approx(scrape.value("pmu_vendor_run_cpi_per_instruction"), rel=1e-3)
    # These have a child for the remainder; in the others only real hardware makes the parts add up.
    for parent in ("stall_cpi", "lsu_stall_cpi", "fxu_stall_cpi"):
        assert scrape.total(family, parent=parent) == approx(scrape.value(family, name=parent), abs=1e-4)


@pytest.mark.parametrize("former, today", [
    ("IPC", "tma_info_thread_ipc"),
    ("Kernel_Utilization", "tma_info_system_kernel_utilization"),
    ("tma_info_average_frequency", "tma_info_system_core_frequency"),
    ("Frontend_Bound", "tma_frontend_bound"),
])
def test_a_former_name_selects_todays_metric(pmu, former, today):
    assert pmu.on("skylakex-2s").once(f"--groups={former}").find(today)


@pytest.mark.parametrize("architecture", ["x86", "arm64", "powerpc", "s390"])
def test_the_series_of_every_model_have_a_unit_and_pass_promtool(pmu, tmp_path, architecture):
    specs = [spec for model, spec in MODELS.items() if model.startswith(architecture)]
    names = set()
    for spec in specs + ([arm_with_every_chip()] if architecture == "arm64" else []):
        names |= set(re.findall(r"\bpmu_vendor_\w+", pmu.on(save(spec, tmp_path)).run("list", "metrics").stdout))
    check_metrics("".join(f"# HELP {name} A series.\n# TYPE {name} gauge\n{name} 1\n" for name in sorted(names)))

    unit = r"_(ratio|seconds|hertz|watts|cycles|instructions|requests|cores|per_[a-z_]+)$"
    assert {name for name in names if not re.search(unit, name)} == set()
    # A share or a latency that grows with the window has a wrong formula.
    assert {name for name in names if re.search("_(ratio|latency_seconds|per_cycle)_per_second$", name)} == set()
