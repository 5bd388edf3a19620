"""serve over its life: reloads, the pause folder, systemd, descriptor limits and shutdown."""

import json
import os
import re
import resource
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import needs_plain_build, wait_until

RELOADED = "pmu_exporter_config_last_reload_successful"
CYCLES = "pmu_cycles_per_second"
BRANCHES = "pmu_branches_per_second"


@pytest.fixture
def sky(pmu):
    return pmu.on("skylakex-2s")


def wait_for_value(exporter, series, value):
    return exporter.scrape_until(lambda scrape: [sample.value for sample in scrape.find(series)] == [value], series)


def let_a_reload_come(exporter):
    """Waits for longer than the rest before a reload, by windows of 200 ms."""
    for _ in range(3):
        scrape = exporter.next_window()
    return scrape


def test_a_changed_file_is_reloaded_without_a_gap_or_a_falling_counter(sky):
    exporter = sky.serve(config="groups: core")
    totals = [exporter.wait_for("pmu_cycles_total").total("pmu_cycles_total")]
    exporter.config_path.write_text("groups: [core, branch]")

    def has_reloaded(scrape):
        totals.append(scrape.total("pmu_cycles_total"))
        return BRANCHES in scrape

    exporter.scrape_until(has_reloaded)
    assert totals == sorted(totals)


def test_a_configmap_s_symlink_swap_is_reloaded(sky, tmp_path):
    def publish(version, text):
        (tmp_path / version).mkdir()
        (tmp_path / version / "config.yaml").write_text(text)
        (tmp_path / "..data_tmp").symlink_to(version)
        (tmp_path / "..data_tmp").rename(tmp_path / "..data")

    publish("..v1", "groups: core")
    (tmp_path / "config.yaml").symlink_to("..data/config.yaml")
    exporter = sky.serve(config=tmp_path / "config.yaml")
    publish("..v2", "groups: branch")
    shutil.rmtree(tmp_path / "..v1")
    assert CYCLES not in exporter.wait_for(BRANCHES)
    publish("..v3", "groups: core")
    assert exporter.wait_for(CYCLES).value(RELOADED) == 1


def test_a_half_written_file_is_not_loaded_even_on_sighup(sky):
    exporter = sky.serve(config="groups: core")
    with exporter.config_path.open("w") as writer:
        writer.write("groups:\n- branch\n")
        writer.flush()
        exporter.reload()
        exporter.wait_for_log("still being written")
        scrape = let_a_reload_come(exporter)
        assert CYCLES in scrape and BRANCHES not in scrape
        writer.write("- core\n")
    assert CYCLES in exporter.wait_for(BRANCHES)


def test_a_broken_empty_or_missing_file_leaves_the_old_settings(sky):
    exporter = sky.serve(config="groups: core")
    path = exporter.config_path
    for damage, cause in ((lambda: path.write_text("\ngroups: coer"), r"yaml:2: .*did you mean"),
                          (lambda: path.write_text(""), "is empty"), (path.unlink, "No such file")):
        damage()
        exporter.wait_for_log(f"old settings stay: .*{cause}")
        wait_for_value(exporter, RELOADED, 0)
        scrape = exporter.next_window()
        assert CYCLES in scrape and BRANCHES not in scrape
        path.unlink(missing_ok=True)
        path.write_text("groups: core")
        wait_for_value(exporter, RELOADED, 1)


@pytest.mark.parametrize("nothing", [b"\n", b"# groups: core\n", b"---\n", b"\xef\xbb\xbf", b"~", b"--- # a\n...\n",
                                     " \r\n".encode("utf-16")])
def test_a_file_without_settings_is_taken_for_an_empty_one(sky, nothing):
    exporter = sky.serve(config="groups: core")
    exporter.config_path.write_bytes(nothing)
    assert "is empty" in exporter.wait_for_log("reloaded|old settings stay.*")[0]
    wait_for_value(exporter, RELOADED, 0)
    assert BRANCHES not in exporter.next_window()


def test_a_file_of_comments_may_be_edited_while_the_defaults_apply(sky):
    exporter = sky.serve(config="# groups: core")
    for text, successful in (("groups: coer", 0), ("# groups: coer", 1)):
        exporter.config_path.write_text(text)
        wait_for_value(exporter, RELOADED, successful)


def test_a_file_whose_time_is_set_after_saving_is_reloaded(sky):
    exporter = sky.serve(config="groups: core")
    exporter.process.send_signal(signal.SIGSTOP)  # So that both are over before the rest is.
    exporter.config_path.write_text("groups: branch")
    subprocess.run(["touch", "-cm", exporter.config_path], check=True)
    exporter.process.send_signal(signal.SIGCONT)
    assert exporter.wait_for_log("reloaded|still being written")[0] == "reloaded"
    exporter.wait_for(BRANCHES)


@pytest.mark.parametrize("swapped", ["a", "a/b"])
def test_a_folder_far_above_the_config_and_the_pause_folder_may_be_swapped(sky, tmp_path, swapped):
    for tree, text in (("now", "groups: core"), ("next", "groups: branch")):
        (tmp_path / tree / "a/b/run/pause").mkdir(parents=True)
        (tmp_path / tree / "a/b/etc").mkdir()
        (tmp_path / tree / "a/b/etc/config.yaml").write_text(text)
    (tmp_path / "next/a/b/run/pause/job").touch()
    reloading = sky.serve(config=tmp_path / "now/a/b/etc/config.yaml")
    pausing = sky.serve("--groups=core", "--path.pause-dir", tmp_path / "now/a/b/run/pause")
    pausing.wait_for(CYCLES)
    (tmp_path / "now" / swapped).rename(tmp_path / "old")
    (tmp_path / "next" / swapped).rename(tmp_path / "now" / swapped)
    reloading.wait_for(BRANCHES)
    wait_for_value(pausing, "pmu_exporter_paused", 1)


def test_sighup_applies_an_empty_file_and_flags_still_win(sky):
    exporter = sky.serve("--scope=system", config="{groups: core, scope: cpu}")
    exporter.config_path.write_text("")
    exporter.reload()
    assert [sample.labels for sample in exporter.wait_for(BRANCHES).find(BRANCHES)] == [{}]


def test_a_file_that_is_saved_unchanged_is_not_reloaded(sky):
    exporter = sky.serve(config="groups: core")
    exporter.config_path.write_text("groups: core")
    let_a_reload_come(exporter)
    assert "reloaded" not in exporter.log()


def test_a_config_from_a_pipe_is_kept_over_a_reload(sky):
    exporter = sky.under("bash", "-c", 'exec "$@" --config.file=<(echo groups: branch)', "bash").serve()
    exporter.reload()
    exporter.wait_for_log("reloaded")
    scrape = let_a_reload_come(exporter)
    assert BRANCHES in scrape and CYCLES not in scrape


def test_reloads_leak_no_descriptor(sky):
    exporter = sky.serve(config="groups: core")
    exporter.wait_for(CYCLES)
    before = min(exporter.descriptors() for _ in range(100))
    for count in range(1, 6):
        exporter.reload()
        wait_until(lambda: exporter.log().count("reloaded") == count)
    exporter.next_window()
    wait_until(lambda: exporter.descriptors() <= before, "the descriptors to be as few as before")


def test_any_file_in_the_pause_folder_frees_the_hardware_counters(sky, tmp_path):
    folder = tmp_path / "run/pause"
    log = tmp_path / "opens.jsonl"
    exporter = sky.with_env(SIM_LOG=log).serve("--groups=core", "--path.pause-dir", folder)
    exporter.wait_for(CYCLES)
    folder.mkdir(parents=True)
    (folder / "one").touch()
    (folder / ".two").touch()
    scrape = wait_for_value(exporter, "pmu_exporter_paused", 1)
    assert scrape.reasons(CYCLES) == {"paused"} and CYCLES not in scrape
    assert exporter.get("/-/ready").status == 200
    operations = [json.loads(line)["op"] for line in log.read_text().splitlines()]
    assert operations.count("close") == operations.count("open") > 0

    (folder / "one").unlink()
    assert exporter.next_window().value("pmu_exporter_paused") == 1
    (folder / ".two").unlink()
    assert exporter.wait_for(CYCLES).value("pmu_exporter_paused") == 0


def test_a_pause_holds_from_the_start_and_does_not_wait_for_a_window(sky, tmp_path):
    job = tmp_path / "pause/job"
    job.parent.mkdir()
    job.touch()
    log = tmp_path / "opens.jsonl"
    log.touch()
    exporter = sky.with_env(SIM_LOG=log).serve("--groups=core", "--interval=1h", "--path.pause-dir", job.parent)
    wait_for_value(exporter, "pmu_exporter_paused", 1)
    assert not log.read_text()
    job.unlink()
    exporter.wait_for(CYCLES)
    job.touch()
    wait_for_value(exporter, "pmu_exporter_paused", 1)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_in_the_middle_of_a_window_and_a_request(sky, how):
    exporter = sky.serve("--groups=core", "--interval=1h")
    with socket.create_connection(("127.0.0.1", exporter.port)) as client:
        client.sendall(b"GET /met")
        assert exporter.stop(how) == 0


def test_a_port_that_is_taken_is_a_failure_at_run_time(pmu):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = pmu.run("serve", f"--web.listen-address=127.0.0.1:{taken.getsockname()[1]}", status=1)
    assert "in use" in done.stderr


def test_systemd_hears_of_each_state_and_the_watchdog_follows_the_interval(sky):
    name = f"pmu-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("\0" + name)
        manager.settimeout(60)

        def next_state():
            return next(message for message in iter(lambda: manager.recv(999), None) if message != b"WATCHDOG=1")

        exporter = sky.with_env(NOTIFY_SOCKET="@" + name, WATCHDOG_USEC=5_000_000).serve(
            config="{groups: core, interval: 200ms}")
        assert next_state() == b"READY=1\nWATCHDOG_USEC=10600000"
        assert manager.recv(999) == b"WATCHDOG=1"
        exporter.config_path.write_text("{groups: core, interval: 1m}")
        assert next_state().startswith(b"RELOADING=1\nMONOTONIC_USEC=")
        assert next_state() == b"READY=1\nWATCHDOG_USEC=190000000"
        exporter.process.terminate()
        assert next_state() == b"STOPPING=1"
        assert exporter.process.wait(60) == 0


@needs_plain_build
def test_no_thread_wakes_between_windows(sky, tmp_path):
    (tmp_path / "quiet/pause").mkdir(parents=True)
    exporter = sky.serve("--path.pause-dir", tmp_path / "quiet/pause", config="{groups: core, interval: 1h}")
    clock = sky.serve("--groups=core")

    def switches():
        threads = Path(f"/proc/{exporter.pid}/task").glob("*/status")
        return [re.findall(r"ctxt_switches:\s*(\d+)", status.read_text()) for status in threads]

    def sleeps_through_six_windows():
        before = switches()
        for _ in range(6):
            (tmp_path / "traffic").write_text("in a folder above both watched paths")
            (tmp_path / "traffic").unlink()
            clock.next_window()
        return switches() == before

    exporter.wait_for(CYCLES)
    wait_until(sleeps_through_six_windows, timeout=20)


@needs_plain_build
def test_without_memory_for_a_page_or_a_config_it_says_so_and_goes_on(sky):
    metrics = [{"name": f"m{index}", "expr": f"cycles * {index}"} for index in range(200)]
    exporter = sky.with_env(MALLOC_ARENA_MAX=1).serve(config={"scope": "cpu", "interval": "1h", "metrics": metrics})
    exporter.wait_until_ready()
    usual = resource.prlimit(exporter.pid, resource.RLIMIT_AS)
    resource.prlimit(exporter.pid, resource.RLIMIT_AS, (1, usual[1]))
    assert exporter.get("/metrics", {"Accept-Encoding": "gzip"}).status == 503
    exporter.config_path.write_text("events: [" + "cycles, " * 50_000 + "]")
    exporter.wait_for_log("old settings stay: .*bad_alloc")
    assert exporter.get("/-/healthy").status == 200
    resource.prlimit(exporter.pid, resource.RLIMIT_AS, usual)
    assert exporter.wait_for(CYCLES).value(RELOADED) == 0


def test_the_soft_descriptor_limit_is_raised(sky):
    scrape = sky.under("prlimit", "--nofile=32:1024").serve("--groups=core,branch").wait_for(BRANCHES)
    assert scrape.value("pmu_exporter_open_counters") > 32 and not scrape.reasons(CYCLES)


@pytest.mark.parametrize("limit", [64, 256])
def test_under_a_low_hard_limit_it_serves_what_fits_whatever_clients_do(sky, limit):
    exporter = sky.under("prlimit", f"--nofile={limit}").serve(config="groups: [instructions_per_cycle, TopdownL3]")
    scrape = exporter.wait_for("pmu_instructions_per_cycle")
    assert scrape.find("pmu_metric_unavailable", reason="limit")
    idle = [socket.create_connection(("127.0.0.1", exporter.port)) for _ in range(limit)]
    exporter.config_path.write_text("groups: branch_mispredict_ratio")
    exporter.wait_for("pmu_branch_mispredict_ratio")
    for client in idle:
        client.close()


def test_each_line_of_a_json_log_is_a_record(sky):
    exporter = sky.serve("--log.format=json", "--groups=core,cpi_breakdown")
    exporter.wait_for_log("cpi_breakdown")
    assert exporter.stop() == 0
    assert {tuple(json.loads(line)) for line in exporter.log().splitlines()} == {("time", "level", "msg")}
