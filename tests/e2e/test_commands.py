"""once, list, explain, check-config and probe, as a user at a shell runs them."""

import json
import os
import pty
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness import REPOSITORY, Report, Scrape, check_metrics, needs_counters, wait_until

SHIPPED_CONFIGS = [REPOSITORY / "config/pmu-exporter.yaml", *sorted(REPOSITORY.glob("config/examples/*.yaml"))]


@pytest.fixture
def sky(pmu):
    return pmu.on("skylakex-2s")


def explain(program, *arguments, config=None):
    return json.loads(program.run("explain", "--format=json", *arguments, config=config).stdout)


def test_the_table_is_a_tree_whose_marked_path_follows_the_largest_loss(sky):
    table = sky.run("once", "--groups=TopdownL2", "--scope=system", "--interval=100ms").stdout
    rows = re.findall(r"^( +)(tma_\w+) +(\S+) +%(.*)$", table, re.MULTILINE)
    top = {name: float(value) for indent, name, value, _ in rows if len(indent) == 2}
    assert set(top) == {"tma_frontend_bound", "tma_bad_speculation", "tma_backend_bound", "tma_retiring"}
    assert re.search(r"^  tma_backend_bound .*\n(    .*\n)?    tma_memory_bound ", table, re.MULTILINE)
    del top["tma_retiring"]
    marked = [(len(indent), name) for indent, name, _, notes in rows if "bottleneck" in notes]
    assert marked[0] == (2, max(top, key=top.get))
    assert [indent for indent, _ in marked] == [2, 4]


def test_json_has_exactly_the_documented_fields(sky):
    report = sky.once("--groups=core,cpi_breakdown")
    assert set(report.json) == {"window_seconds", "metrics", "unavailable"}
    assert set(report.row("pmu_cycles_per_second", socket="1")) == {
        "name", "series", "labels", "value", "display_value", "display_unit", "coverage", "corrected"}
    assert not report.find("pmu_cycles_total")
    assert [set(row) for row in report.absent("cpi_breakdown")] == [{"name", "labels", "reason", "detail"}]


def test_output_is_replaced_by_a_result_and_by_nothing_else(sky, tmp_path):
    output = tmp_path / "pmu.prom"
    output.write_text("old\n" * 100_000)
    sky.run("once", "--groups=coer", "--output", output, status=2)
    assert output.read_text() == "old\n" * 100_000
    assert not sky.run("once", "--groups=core", "--interval=100ms", "--format=prometheus", "--output", output).stdout
    check_metrics(output.read_text())
    assert Scrape(output.read_text()).value("pmu_cycles_per_second", socket="0") > 0
    assert "No such file" in sky.run("once", "--output", tmp_path / "absent/file", status=2).stderr


def test_once_fails_when_nothing_could_be_measured(sky):
    assert sky.once("--groups=cpi_breakdown", status=1).reasons("cpi_breakdown") == {"not_on_this_cpu"}
    assert "nothing could be measured" in sky.run("once", "--groups=", "--interval=100ms", status=1).stderr


def test_a_terminal_shows_progress_and_ctrl_c_ends_the_window(sky):
    screen, terminal = pty.openpty()
    command = [sky.binary, "once", "--format=json", "--groups=core", "--interval=1h", *sky.flags]
    with subprocess.Popen(command, env=sky.env, stdout=subprocess.PIPE, stderr=terminal, text=True) as process:
        os.close(terminal)
        shown = b""
        while b"Measuring: 0s of 3600s" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        report = Report(process.communicate(timeout=60)[0])
    os.close(screen)
    assert process.returncode == 0
    assert report.window_seconds < 3600 and report.value("pmu_cycles_per_second", socket="0") > 0


@needs_counters
def test_a_command_is_counted_with_its_children_and_gives_its_status(pmu):
    touch_pages = "import mmap; m = mmap.mmap(-1, 8000 * mmap.PAGESIZE); m[::mmap.PAGESIZE] = bytes(8000)"
    report = pmu.once("--groups=scheduler", "--", "sh", "-c", f"{sys.executable} -c '{touch_pages}'; exit 7", status=7)
    assert report.value("pmu_page_faults_per_second") * report.window_seconds >= 8000


def test_a_command_is_measured_without_hardware_counters_during_a_pause(sky, tmp_path):
    job = tmp_path / "pause/job"
    job.parent.mkdir()
    arguments = ("--groups=core", "--path.pause-dir", job.parent, "--", "sh", "-c", "exit 7")
    assert "paused" not in sky.once(*arguments, status=7).reasons("cycles_per_second")
    job.touch()
    assert sky.once(*arguments, status=7).reasons("cycles_per_second") == {"paused"}


def test_a_command_that_cannot_run_or_is_killed_gives_a_shell_s_status(pmu, tmp_path):
    done = pmu.run("once", "--", tmp_path / "absent", status=127)
    assert "cannot run" in done.stderr and not done.stdout
    pmu.run("once", "--", tmp_path, status=126)
    pmu.run("once", "--", "sh", "-c", "kill -KILL $$", status=137)


def test_a_command_does_not_run_after_a_mistake(pmu, tmp_path):
    pmu.run("once", "--groups=schedular", "--", "touch", tmp_path / "ran", status=2)
    assert not (tmp_path / "ran").exists()


def test_sigterm_goes_to_the_command(pmu, tmp_path):
    started = tmp_path / "started"
    command = [pmu.binary, "once", "--format=json", "--", "sh", "-c", f"touch {started}; exec sleep 600"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        wait_until(started.exists)
        process.terminate()
        assert Report(process.communicate(timeout=60)[0]).window_seconds > 0
    assert process.returncode == 128 + signal.SIGTERM


def test_a_command_inherits_no_limit_mask_or_descriptor(pmu):
    limited = pmu.under("prlimit", "--nofile=100:1000")
    for probe in (["sh", "-c", "ulimit -n"], ["grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"],
                  ["ls", "/proc/self/fd"]):
        alone = subprocess.run([*limited.wrapper, *probe], capture_output=True, text=True, check=True).stdout
        assert limited.run("once", "--output=/dev/null", "--", *probe).stdout == alone


def test_list_shows_series_descriptions_and_availability(sky):
    listing = json.loads(sky.run("list", "--format=json").stdout)
    assert set(listing) == {"groups", "metrics"}
    groups = {group["name"]: group for group in listing["groups"]}
    assert groups["core"]["portable"] and not groups["TopdownL1"]["portable"]
    metrics = {metric["name"]: metric for metric in listing["metrics"]}
    assert metrics["tma_retiring"]["description"] and not metrics["tma_retiring"]["unavailable"]
    assert metrics["topdown_smt_contention_ratio"]["unavailable"]["reason"] == "not_on_this_cpu"
    assert "tma_retiring: pmu_vendor_tma_retiring_ratio" in sky.run("list", "metrics", "topdownl1").stdout
    events = json.loads(sky.run("list", "events", "L2_RQSTS.ALL_CODE*", "--format=json").stdout)["events"]
    assert [(event["name"].upper(), bool(event["description"])) for event in events] == [("L2_RQSTS.ALL_CODE_RD", True)]
    assert "did you mean 'metrics'" in sky.run("list", "metrcs", "ipc", status=2).stderr


def test_explain_tells_of_rotation_free_counters_and_what_to_drop(sky):
    text = sky.run("explain", "--groups=TopdownL3,branch,cpi_breakdown").stdout
    for part in ("x86/skylakex", "uncore_imc", "perf_event_paranoid is 2", "The plan rotates", "no counter free",
                 "For more coverage, drop TopdownL3", "used by", "formula", "not_on_this_cpu: the tables of"):
        assert part in text
    small = sky.run("explain", "instructions_per_cycle").stdout
    assert "nothing rotates" in small and "free for other tools" in small


def test_explain_takes_groups_series_events_and_custom_metrics(sky):
    config = {"events": ["branches"], "metrics": [
        {"name": "inner", "expr": "cycles / instructions"}, {"name": "outer", "expr": "2 * inner"},
        {"name": "other", "expr": "cycles"}]}
    plan = explain(sky, "pmu_vendor_tma_retiring_ratio,outer", "cache-misses", config=config)
    assert {metric["name"] for metric in plan["metrics"]} == {"tma_retiring", "inner", "outer", "cache-misses"}
    groups = {group["name"]: group for counters in plan["counters"] for group in counters["groups"]}
    for metric in plan["metrics"]:
        assert metric["groups"] and all(metric["name"] in groups[name]["metrics"] for name in metric["groups"])
    plan = explain(sky, "pmu_cgroup_dram_read_bytes_per_second", "pmu_vendor_cpi_breakdown",
                   config={"cgroups": {"match": "no-such-cgroup"}})
    assert [metric["unavailable"]["reason"] for metric in plan["metrics"]] == ["not_on_this_cpu", "host_only"]
    assert "did you mean 'topdown'" in sky.run("explain", "topdwn", status=2).stderr


@pytest.mark.parametrize("command", ["list", "check-config"])
def test_some_commands_open_no_counter(sky, tmp_path, command):
    log = tmp_path / "opens.jsonl"
    log.touch()
    sky.with_env(SIM_LOG=log).run(command)
    assert not log.read_text()
    sky.with_env(SIM_LOG=log).run("explain", "core")
    assert log.read_text()


@pytest.mark.parametrize("path", SHIPPED_CONFIGS, ids=lambda path: path.name)
def test_a_shipped_config_is_valid(sky, path):
    assert sky.run("check-config", config=path).stdout == f"{path}: OK\n"


def test_the_settings_that_the_default_config_and_the_manual_show_are_valid(sky):
    lines = SHIPPED_CONFIGS[0].read_text().splitlines()
    is_setting = re.compile(r" *# ( *- | *[a-z_]+:)").match
    uncommented = "\n".join(line.replace("# ", "", 1) if is_setting(line) else line for line in lines)
    assert "\ncgroups:\n  match:" in uncommented
    examples = re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs/configuration.md").read_text(), re.DOTALL)
    for config in (uncommented, *examples):
        sky.run("check-config", config=config)


@pytest.mark.parametrize("machine", ["skylakex-2s", "alderlake", "amdzen4-2s", "neoverse-n2", "power9-2s"])
def test_the_example_that_never_rotates(pmu, machine):
    plan = explain(pmu.on(machine), config=REPOSITORY / "config/examples/no-rotation.yaml")
    assert {metric["expected_coverage"] for metric in plan["metrics"]} == {1}
    assert not any(counters["rotates"] for counters in plan["counters"])


@pytest.mark.parametrize(("command", "config", "message"), [
    ("check-config", "scope: cpu\ngroups:\n  - core\n  - TopdwnL2\n", r"\.yaml:4: .*did you mean .*TopdownL2"),
    ("serve", "intervall: 1s\n", r"\.yaml:1: unknown key 'intervall' \(did you mean 'interval'"),
    ("once", "metrics:\n  - name: a\n    expr: 1 + (2\n", r"\.yaml:3: metric 'a'"),
    ("explain", "events: [cpu/event=zz/]\n", r"\.yaml:1: bad event"),
    ("check-config", "metrics: [{name: a, expr: b}, {name: b, expr: a}]\n", "circle"),
    ("check-config", Path("/dev/zero"), "size limit"),
    ("check-config", Path("/"), "Is a directory"),
], ids=lambda value: str(value)[:20])
def test_bad_config_gives_status_2_and_the_cause(sky, command, config, message):
    done = sky.run(command, config=config, status=2)
    assert re.search(message, done.stderr) and not done.stdout


def test_check_config_checks_the_web_config_too(pmu, tmp_path):
    web = tmp_path / "web.yaml"
    web.write_text("basic_auth_user: {}\n")
    assert "web.yaml:1: " in pmu.run("check-config", "--web.config.file", web, status=2).stderr


def test_users_text_stays_text(sky):
    hostile = "a\x1b[2J\nerror: forged"
    [line] = sky.run("check-config", config={hostile: 1}, status=2).stderr.splitlines()
    assert r"a\x1b[2J\nerror: forged" in line
    [line] = sky.run("check-config", "--log.format=json", config={hostile: 1}, status=2).stderr.splitlines()
    assert hostile in json.loads(line)["msg"]
    config = {"groups": [], "metrics": [{"name": hostile, "help": hostile, "expr": "cycles"}]}
    for command in ("once", "explain"):
        shown = sky.run(command, "--interval=100ms", config=config).stdout
        assert "forged" in shown and "\x1b" not in shown and "\nerror" not in shown


def test_every_flag_is_in_the_manual(pmu):
    flags = set(re.findall(r"^  (?:-h,)?(--[\w.-]+)", pmu.run("--help").stdout, re.MULTILINE))
    assert "--path.tables" in flags
    assert flags == set(re.findall(r"`(--[\w.-]+)`", (REPOSITORY / "docs/commands.md").read_text()))


def test_probe_tells_whether_the_exporter_answers(pmu):
    exporter = pmu.serve("--groups=scheduler")
    pmu.run("probe", "--web.listen-address", exporter.address)
    with socket.socket() as bound_but_deaf:
        bound_but_deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{bound_but_deaf.getsockname()[1]}"
        assert "refused" in pmu.run("probe", "--web.listen-address", address, status=1).stderr
        bound_but_deaf.listen()
        assert "timed out" in pmu.run("probe", "--web.listen-address", address, status=1).stderr


@pytest.mark.parametrize(("answer", "status"), [
    (b"HTTP/1.1 503 Busy\r\nContent-Length: 2\r\n\r\nno", 1), (b"HTTP/1.0 404 Not Found\r\n\r\n", 1),
    (b"HTTP/1.0 400 Bad Request\r\n\r\n", 0), (b"\x15\x03\x01\x00\x02\x02\x46", 0), (b"", 0),
], ids=["503", "404", "400", "TLS alert", "hang-up"])
def test_probe_judges_the_answer(pmu, answer, status):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        with subprocess.Popen([pmu.binary, "probe", f"--web.listen-address=:{server.getsockname()[1]}"]) as probe:
            with server.accept()[0] as client:
                assert client.recv(1000).startswith(b"GET /-/healthy HTTP/1.1\r\n")
                client.sendall(answer)
    assert probe.returncode == status


def test_probe_needs_no_credentials_for_a_tls_port(pmu, tmp_path):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test", "-keyout", "key",
                    "-out", "cert"], cwd=tmp_path, check=True, capture_output=True)
    web = tmp_path / "web.yaml"
    web.write_text("tls_server_config: {cert_file: cert, key_file: key, client_auth_type: RequireAnyClientCert}")
    exporter = pmu.serve("--groups=scheduler", "--web.config.file", web)
    pmu.run("probe", "--web.listen-address", exporter.address)
