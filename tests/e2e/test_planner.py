"""What the planner's groups do on simulated kernels, also on ones that change under it."""

import json
import struct

import pytest
from model_machines import WITH_VENDOR_METRICS
from pytest import approx


def closed(log):
    return [row for row in map(json.loads, log.read_text().splitlines()) if row["op"] == "close"]


def write_setting(path, text):
    """The program may read it at any moment."""
    path.with_name("draft").write_text(text + "\n")
    path.with_name("draft").rename(path)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("watchdog", [0, 1])
@pytest.mark.parametrize("machine", WITH_VENDOR_METRICS)
def test_every_group_of_every_vendor_metric_runs(pmu, tmp_path, machine, watchdog, threads):
    log = tmp_path / "opens"
    small = pmu.on(machine, sockets=1, cores=2, threads=threads, nmi_watchdog=watchdog).with_env(SIM_LOG=log)
    report = small.once("--groups=vendor:all")
    assert len(report.metrics) > 35
    assert not [row for row in report.unavailable if row["reason"] in ("not_scheduled", "limit")]
    # Trials, which may stall on purpose, are on CPU 0.
    rows = [row for row in closed(log) if row["cpu"] != 0]
    assert rows and all(row["running_ns"] > 0 and not row["pinned"] for row in rows)


def test_one_fixed_counter_twice(pmu):
    formula = "CPU_CLK_UNHALTED.REF_TSC:k / CPU_CLK_UNHALTED.REF_TSC"
    config = {"groups": [], "scope": "system", "metrics": [{"name": "k", "expr": formula}]}
    for machine in ("skylakex-2s", "sapphirerapids-2s"):
        row = pmu.on(machine).once(config=config).row("k")
        assert 0.1 < row["value"] < 0.3
        assert row["coverage"] == approx(0.5, abs=0.01)


@pytest.mark.parametrize("spare", [0, 1, 2])
def test_spare_counters_stay_free_whichever_groups_are_on(pmu, tmp_path, spare):
    log = tmp_path / "opens"
    zen = pmu.on("amdzen4-2s", nmi_watchdog=0).with_env(SIM_LOG=log, SIM_BURSTY=1)
    assert not zen.once(config={"groups": ["core", "topdown", "cache", "branch"], "spare_counters": spare}).unavailable
    rows = [row for row in closed(log) if row["cpu"] == 3 and row["core"]]
    # Six interchangeable counters: the shares of all events add up to the mean number in use.
    assert sum(row["share"] for row in rows) == approx(6 - spare, abs=0.01)
    assert max(sum(row["leader"] == other["leader"] for other in rows) for row in rows) == 6 - spare


def test_a_counter_that_is_held_in_secret_is_planned_around_and_tried_again(pmu):
    zen = pmu.on("amdzen4-2s", private_tree=True, cores=1, nmi_watchdog=1)
    (zen.procfs / "sys/kernel/nmi_watchdog").write_text("0\n")
    exporter = zen.serve("--groups=PipelineL1,PipelineL2", interval="100ms")
    first = exporter.wait_for("pmu_vendor_retiring_ratio")
    assert not first.find("pmu_metric_unavailable")
    again = exporter.scrape_until(lambda scrape: scrape.value("pmu_exporter_plans_total") > 1)
    assert not again.find("pmu_metric_unavailable")
    assert again.value("pmu_exporter_open_counters") == first.value("pmu_exporter_open_counters")


def test_cpus_that_go_and_return_a_watchdog_and_a_new_pmu_are_followed(pmu):
    sky = pmu.on("skylakex-2s", private_tree=True, sockets=1, cores=2)
    devices, online = sky.sysfs / "bus/event_source/devices", sky.sysfs / "devices/system/cpu/online"
    modules = {link: link.readlink() for link in devices.glob("uncore_imc_*")}
    for link in modules:
        link.unlink()
    exporter = sky.serve("--groups=core,dram,tma_retiring", "--scope=cpu", interval="100ms")
    totals = {}

    def until(condition):
        def check(scrape):
            for sample in scrape.find("pmu_cycles_total"):
                assert sample.value >= totals.get(sample.labels["cpu"], 0)
                totals[sample.labels["cpu"]] = sample.value
            return condition(scrape)
        return exporter.scrape_until(check)

    def cpus(scrape):
        return len(scrape.find("pmu_cycles_per_second"))

    before = until(lambda scrape: cpus(scrape) == 4)
    assert before.reasons("pmu_dram_read_bytes_per_second") == {"no_pmu"}
    assert "cpu" not in before.find("pmu_vendor_tma_retiring_ratio")[0].labels

    write_setting(online, "0-1")  # SMT goes off.
    until(lambda scrape: cpus(scrape) == 2 and scrape.find("pmu_vendor_tma_retiring_ratio", cpu="1"))
    write_setting(online, "0-3")
    after = until(lambda scrape: cpus(scrape) == 4)
    assert after.total("pmu_cycles_per_second") == approx(before.total("pmu_cycles_per_second"), rel=0.001)
    assert after.value("pmu_exporter_open_counters") == before.value("pmu_exporter_open_counters")

    write_setting(sky.procfs / "sys/kernel/nmi_watchdog", "0")
    until(lambda scrape: scrape.value("pmu_exporter_plans_total") > after.value("pmu_exporter_plans_total"))
    for link, target in modules.items():
        link.symlink_to(target)
    until(lambda scrape: scrape.find("pmu_dram_read_bytes_per_second"))


def test_frozen_counters_give_no_value_and_a_long_window_does_not_overflow(pmu, tmp_path):
    clock = tmp_path / "clock"
    clock.write_bytes(bytes(8))
    sky = pmu.on("skylakex-2s", sockets=1, cores=1, threads=1)
    rate = sky.once("--groups=cycles_per_second").value("cycles_per_second")
    exporter = sky.with_env(SIM_CLOCK=clock).serve("--groups=cycles_per_second", interval="500ms")
    frozen = exporter.wait_for("pmu_metric_unavailable")
    assert frozen.reasons("pmu_cycles_per_second") == {"unreliable"} and not frozen.find("pmu_cycles_per_second")

    def advance_by_a_day(scrape):
        with clock.open("r+b") as file:
            now, = struct.unpack("Q", file.read(8))
            file.seek(0)
            file.write(struct.pack("Q", now + 86400 * 10**9))
        return scrape.find("pmu_cycles_per_second")

    moving = exporter.scrape_until(advance_by_a_day)
    assert moving.value("pmu_cycles_per_second") == approx(rate, rel=0.001)
    assert moving.value("pmu_exporter_reopened_groups_total") > 0


def test_the_last_window_is_served_until_a_slower_plan_has_one(pmu):
    exporter = pmu.on("skylakex-2s").serve(config={"groups": ["core"], "interval": "100ms"})
    exporter.wait_for("pmu_cycles_per_second")
    exporter.config_path.write_text("{groups: [core, branch], interval: 1h}")
    exporter.wait_for_log("reloaded")
    exporter.wait_for_log(r"measuring 8 metrics")

    def has_new_window(scrape):
        assert scrape.find("pmu_cycles_per_second")
        return scrape.find("pmu_branches_per_second")

    exporter.scrape_until(has_new_window)
