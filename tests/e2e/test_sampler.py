"""The sampler in a real process: nothing stops it, and reloads and pauses cost no count and no window."""

import itertools
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from pytest import approx

from harness import BINARY, Report, needs_capability, needs_counters, needs_plain_build, wait_until

WINDOW_END = "pmu_window_end_timestamp_seconds"
WINDOWS = "pmu_exporter_windows_total"
RELOADED = "pmu_exporter_config_last_reload_successful"
CPUS = os.sysconf("SC_NPROCESSORS_ONLN")


def with_faulty_opens(pmu, fault):
    """strace steps aside, so that the exporter is the process that the test stops."""
    return pmu.under("strace", "-DDD", "-f", "-qq", "-o", "/dev/null", "--seccomp-bpf", "-e", "trace=perf_event_open",
                     "-e", f"inject=perf_event_open:{fault}")


def toggle(path):
    if path.exists():
        path.unlink()
    else:
        path.touch()


@needs_counters
@needs_plain_build
@needs_capability("sys_ptrace")
@pytest.mark.parametrize("calls", ["1..2", "2..3", "1..9"])
def test_opens_that_lack_memory_are_tried_again(pmu, calls):
    exporter = with_faulty_opens(pmu, f"error=ENOMEM:when={calls}").serve("--groups=scheduler", interval="100ms")
    scrape = exporter.scrape_until(lambda scrape: WINDOWS in scrape and "pmu_metric_unavailable" not in scrape)
    assert scrape.total("pmu_context_switches_per_second") > 0


@needs_plain_build
def test_a_reload_that_runs_out_of_memory_leaves_the_old_settings(pmu):
    exporter = pmu.on("skylakex-2s").under("prlimit", f"--as={98304 * 1024}").serve(config="groups: core")
    exporter.wait_for("pmu_cycles_per_second")
    formulas = [f"- {{name: m{number}, expr: cpu@event\\={number}@+{number}*tma_core_bound}}" for number in range(256)]
    formulas += [f"- {{name: n{number}, expr: m{number % 256}*{number}}}" for number in range(10_000 - 256)]
    exporter.config_path.write_text("\n".join(["groups: branch", "scope: cpu", "metrics:", *formulas]))
    exporter.wait_for_log("old settings stay: .*(out of memory|bad_alloc)")
    exporter.scrape_until(lambda scrape: scrape.value(RELOADED) == 0)
    scrape = exporter.next_window()
    assert "pmu_cycles_per_second" in scrape and "pmu_branches_per_second" not in scrape

    exporter.config_path.write_text("groups: branch")
    assert exporter.wait_for("pmu_branches_per_second").value(RELOADED) == 1


def test_an_unchanged_config_does_nothing_and_a_changed_one_reopens_only_what_differs(pmu, tmp_path):
    log = tmp_path / "opens.jsonl"
    exporter = pmu.on("skylakex-2s").with_env(SIM_LOG=log).serve(config="groups: [core, dram]")
    exporter.wait_for("pmu_cycles_per_second")
    at_the_start = log.read_text()

    exporter.reload()
    exporter.wait_for_log("reloaded")
    exporter.next_window()
    assert exporter.next_window().value("pmu_exporter_plans_total") == 1
    assert log.read_text() == at_the_start

    exporter.config_path.write_text("groups: [core, branch, dram]")
    exporter.wait_for("pmu_branches_per_second")
    assert {json.loads(line)["pmu"] for line in log.read_text().removeprefix(at_the_start).splitlines()} == {"cpu"}


def test_sighup_takes_tables_that_have_changed(pmu, tmp_path):
    folder = tmp_path / "arch/x86/mine"
    folder.mkdir(parents=True)
    (folder.parent / "mapfile.csv").write_text("GenuineIntel-6-55,v1,mine,core\n")

    def define_as(formula):
        (folder / "metrics.json").write_text(json.dumps([{"MetricName": "mine", "MetricExpr": formula}]))

    define_as("2 * cycles / cycles")
    exporter = pmu.on("skylakex-2s").serve("--groups=mine", "--scope=system", "--path.tables", tmp_path / "arch")
    assert exporter.wait_for("pmu_vendor_mine").value("pmu_vendor_mine") == 2
    define_as("3 * cycles / cycles")
    exporter.reload()
    exporter.scrape_until(lambda scrape: scrape.value("pmu_vendor_mine") == 3)


@needs_counters
@needs_plain_build
@needs_capability("sys_ptrace")
def test_what_stays_selected_loses_nothing_however_slowly_counters_open(pmu, tmp_path):
    """Each of the changes opens at least two counters, which takes 0.6 s. cpu-clock counts the time itself."""
    def config(*others):
        return json.dumps({"groups": [], "scope": "cpu", "interval": "200ms", "exclude_cpus": f"1-{max(CPUS - 1, 1)}",
                           "events": ["cpu-clock", "page-faults", *others]})

    def lag(scrape):
        return scrape.value(WINDOW_END) - scrape.value("pmu_event_total", event="cpu-clock")

    pause = tmp_path / "pause/job"
    pause.parent.mkdir()
    exporter = with_faulty_opens(pmu, "delay_enter=300ms").serve("--path.pause-dir", pause.parent, config=config())
    at_the_start = lag(exporter.wait_for("pmu_event_total"))
    for event in ("minor-faults", "major-faults"):
        exporter.config_path.write_text(config(event))
        exporter.wait_for("pmu_event_total", event=event)
        toggle(pause)
        exporter.scrape_until(lambda scrape: scrape.value("pmu_exporter_paused") == pause.exists())
    exporter.next_window()
    assert lag(exporter.next_window()) == approx(at_the_start, abs=0.3)


def test_windows_go_on_through_pauses_that_come_faster_than_they_do(pmu, tmp_path):
    pause = tmp_path / "pause/job"
    pause.parent.mkdir()
    exporter = pmu.on("skylakex-2s").serve("--groups=core,scheduler", "--path.pause-dir", pause.parent, interval="1s")
    first = exporter.wait_for("pmu_cycles_per_second").value(WINDOWS)
    toggles = itertools.count(1)

    def toggle_and_look():
        assert next(toggles) < 20, "no window came"
        toggle(pause)
        time.sleep(0.7)
        return exporter.scrape().value(WINDOW_END) >= started + 4

    started = exporter.scrape().value(WINDOW_END)
    wait_until(toggle_and_look)
    scrape = exporter.scrape()
    assert scrape.value(WINDOWS) >= first + 3 and scrape.value("pmu_exporter_window_stale") == 0


def test_energy_is_absent_from_a_window_that_is_cut_short(pmu):
    machine = pmu.on("skylakex-2s")
    command = [BINARY, "once", "--format=json", "--groups=energy,core", "--interval=1h", *machine.flags]
    with subprocess.Popen(command, env=machine.env, stdout=subprocess.PIPE, text=True) as once:
        def takes_sigint():
            blocked = Path(f"/proc/{once.pid}/status").read_text().partition("SigBlk:")[2].split()[0]
            return int(blocked, 16) >> (signal.SIGINT - 1) & 1

        # The signal waits until the counters are open, and then ends the window at once.
        wait_until(takes_sigint)
        once.send_signal(signal.SIGINT)
        report = Report(once.communicate(timeout=60)[0])
    assert report.window_seconds < 0.9 and report.find("cycles_per_second")
    assert not report.find("package_power_watts") and report.reasons("package_power_watts") == {"limit"}
    assert machine.once("--groups=energy", interval="1s").find("package_power_watts")
