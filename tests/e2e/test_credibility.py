"""Counters that open and run, and are not to be believed."""

import json
import os
import shutil

import pytest
import rig
from pytest import approx

from harness import needs_root
from model_machines import description, pmu_of, save

GROUPS = "--groups=core,topdown,cache,branch,tlb,transaction"
# Cycles, instructions, reference cycles, last-level cache references and misses, branches and mispredicts.
ARCHITECTURAL = (0x3C, 0xC0, 0x300, 0x4F2E, 0x412E, 0xC4, 0xC5)


def with_rates(pmu, tmp_path, machine, pmu_name, rates):
    spec = description(machine)
    own = pmu_of(spec, pmu_name)
    kept = {key: rate for key, rate in own.get("rates", {}).items() if rig.encode(own, key) not in rates}
    own["rates"] = kept | {hex(config): rate for config, rate in rates.items()}
    return pmu.on(save(spec, tmp_path))


def configs_opened(program, tmp_path, *flags):
    log = tmp_path / "opens.jsonl"
    program.with_env(SIM_LOG=log).once(*flags)
    rows = map(json.loads, log.read_text().splitlines())
    return {int(row["identity"].split("/")[1], 16) for row in rows if row["op"] == "open" and row["pmu"] == "cpu"}


@pytest.fixture
def filtered(pmu, tmp_path):
    """A guest whose host lets only the architectural events count."""
    configs = configs_opened(pmu.on("vm-skylakex"), tmp_path, GROUPS + ",TopdownL2")
    return with_rates(pmu, tmp_path, "vm-skylakex", "cpu", dict.fromkeys(configs - set(ARCHITECTURAL), 0))


def test_counters_that_all_stay_at_zero_give_no_value(pmu, tmp_path):
    configs = configs_opened(pmu.on("vm-skylakex"), tmp_path, GROUPS)
    dead = with_rates(pmu, tmp_path, "vm-skylakex", "cpu", dict.fromkeys(configs, 0))
    report = dead.once(config={"groups": ["core", "cache", "scheduler"], "events": ["cycles"]})
    assert {row["name"].partition("_")[0] for row in report.metrics} == {"context", "cpu", "page", "major"}
    assert report.reasons("cycles_per_second") == report.reasons("cycles") == {"unreliable"}
    assert not report.find("cpu_frequency_hertz")
    assert "pmu_cycles_total" not in dead.serve("--groups=core,scheduler").wait_for("pmu_page_faults_total")


def test_filtered_events_cost_their_metrics_and_no_others(pmu, filtered):
    report = filtered.once(GROUPS + ",TopdownL1")
    truth = pmu.on("vm-skylakex").once(GROUPS)
    for name in ("instructions_per_cycle", "branch_mispredict_ratio"):
        assert report.value(name) == approx(truth.value(name), rel=1e-3)
    for name in ("l1d_misses_per_instruction", "llc_misses_per_instruction", "dtlb_walks_per_instruction",
                 "topdown_backend_bound_ratio", "topdown_retiring_ratio", "tma_backend_bound"):
        assert not report.find(name) and report.reasons(name) == {"unreliable"}, name
    assert "<== bottleneck" not in filtered.run("once", GROUPS, "--interval=100ms").stdout


def test_the_cause_and_the_fix_reach_the_log_explain_and_the_page(filtered):
    exporter = filtered.serve(GROUPS)
    exporter.wait_for("pmu_instructions_per_cycle")
    exporter.next_window()
    texts = (exporter.log(), exporter.get("/").text, filtered.run("explain", "l2_misses_per_instruction").stdout)
    assert all("stayed at 0" in text and "PMU event filter" in text for text in texts)
    assert exporter.log().count("stayed at 0") == 1


def test_an_event_that_may_truly_be_zero_stays(pmu, tmp_path):
    in_transaction = 1 << 32 | 0x3C
    quiet = with_rates(pmu, tmp_path, "skylakex-2s", "cpu", {in_transaction: 0, 0x01C9: 0})
    report = quiet.once("--scope=system", config={"groups": ["transaction"], "events": ["RTM_RETIRED.START"]})
    assert report.value("transaction_cycles_ratio") == 0 and report.value("RTM_RETIRED.START") == 0


def test_memory_controllers_that_stay_at_zero_give_no_value(pmu, tmp_path):
    report = with_rates(pmu, tmp_path, "skylakex-2s", "uncore_imc", {0x0304: 0}).once("--groups=dram")
    assert report.reasons("dram_read_bytes_per_second") == {"unreliable"} and report.find("dram_write_bytes_per_second")


def test_shares_out_of_range_stay_perfs_and_leave_the_breakdown(pmu):
    machine = pmu.on("sapphirerapids-2s")
    flags = ("--groups=TopdownL3", "--scope=system")
    scrape = machine.serve(*flags).wait_for("pmu_breakdown_ratio")
    breakdown = {sample.labels["name"]: sample.value for sample in scrape.find("pmu_breakdown_ratio")}
    rows = {row["name"]: row for row in machine.once(*flags).metrics}
    far = {name for name, row in rows.items() if not -0.05 <= row["value"] <= 1.05}
    near = {name for name, row in rows.items() if -0.05 <= row["value"] < 0}
    assert far and near and all(0 <= share <= 1 for share in breakdown.values())
    assert set(breakdown) == set(rows) - far and all(breakdown[name] == 0 for name in near)
    assert {name for name, row in rows.items() if "implausible" in row} == far
    assert all(scrape.value(rows[name]["series"]) == approx(rows[name]["value"], rel=1e-3) for name in far | near)

    table = machine.run("once", *flags, "--interval=100ms").stdout
    assert {line.split()[0] for line in table.splitlines() if "  implausible" in line or ", implausible" in line} == far
    assert "(implausible)" in machine.started[0].get("/").text


def test_top_down_events_that_do_not_add_up_to_the_slots_give_no_shares(pmu, tmp_path):
    report = with_rates(pmu, tmp_path, "sapphirerapids-2s", "cpu", {0x8300: 0.3}).once("--groups=core,topdown")
    assert report.find("instructions_per_cycle") and not report.find("topdown_retiring_ratio")
    assert "add up to the slots" in report.absent("topdown_retiring_ratio")[0]["detail"]


def test_a_first_level_that_does_not_add_up_gives_no_shares(pmu, tmp_path):
    backend_stalls = 1 << 32 | 0x1EA0
    report = with_rates(pmu, tmp_path, "amdzen4-2s", "cpu", {backend_stalls: 0.01}).once("--groups=topdown")
    assert not report.find("topdown_retiring_ratio")
    assert "does not add up to 1" in report.absent("topdown_retiring_ratio")[0]["detail"]


def test_a_portable_value_that_no_cpu_can_give_is_absent(pmu, tmp_path):
    report = with_rates(pmu, tmp_path, "vm-skylakex", "cpu", {0xC5: 1, 0xC0: 500}).once("--groups=core,branch")
    assert report.reasons("branch_mispredict_ratio") == report.reasons("instructions_per_cycle") == {"unreliable"}


@needs_root
@pytest.mark.parametrize("through", [(), ("env",), ("sh", "-c", '"$@"; true', "sh")])
def test_a_set_user_id_program_gives_no_value(public_pmu, through):
    if os.statvfs(public_pmu.folder).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    program = shutil.copy(shutil.which("dd"), public_pmu.folder)
    command = ("--groups=scheduler", "--", *through, program, "if=/dev/zero", "of=/dev/null", "bs=64M", "count=1")
    assert public_pmu.once(*command).value("page_faults_per_second") > 0

    os.chown(program, 65534, 65534)
    os.chmod(program, 0o4755)
    report = public_pmu.once(*command)
    assert not report.metrics and "set-user-id" in report.absent("page_faults_per_second")[0]["detail"]
