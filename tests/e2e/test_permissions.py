"""Capabilities and refusals on the real kernel, as root and as a user who is not."""

import errno
import platform
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness import needs_capability, needs_plain_build, needs_root

SWITCHES = "pmu_context_switches_per_second"
RELOADED = "pmu_exporter_config_last_reload_successful"
NOBODY = 65534
DAC_READ_SEARCH, NET_BIND_SERVICE, PERFMON, BPF = 1 << 2, 1 << 10, 1 << 38, 1 << 39
PARANOID = Path("/proc/sys/kernel/perf_event_paranoid")

pytestmark = [
    needs_root, needs_capability("perfmon"), needs_capability("setpcap"), needs_plain_build,
    pytest.mark.skipif(not PARANOID.exists() or int(PARANOID.read_text()) != 2, reason="needs paranoid level 2"),
]

# Answers one system call with an error, as a container runtime's profile does, and then runs a program.
SECCOMP_WRAPPER = """
import ctypes, os, struct, sys
LOAD_NUMBER, JUMP_IF_EQUAL, RETURN, ERROR, ALLOW = 0x20, 0x15, 0x06, 0x50000 + int(sys.argv[2]), 0x7FFF0000
PR_SET_SECCOMP, MODE_FILTER = 22, 2
steps = [(LOAD_NUMBER, 0, 0, 0), (JUMP_IF_EQUAL, 0, 1, int(sys.argv[1])), (RETURN, 0, 0, ERROR), (RETURN, 0, 0, ALLOW)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
assert ctypes.CDLL(None).prctl(PR_SET_SECCOMP, MODE_FILTER, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[3], sys.argv[3:])
"""
PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241, "ppc64le": 319}


def as_nobody(program, *capabilities):
    granted = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    return program.under("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
                         f"--inh-caps={granted}", f"--ambient-caps={granted}")


def capability_sets(status):
    return {name: int(bits, 16) for name, bits in re.findall(r"Cap(\w+):\s*(\w+)", status)}


def assert_every_thread_holds(exporter, capabilities):
    exporter.wait_for_log("measuring")
    threads = list(Path(f"/proc/{exporter.pid}/task").glob("*/status"))
    assert len(threads) > 1
    for thread in threads:
        sets = capability_sets(thread.read_text())
        assert (sets["Prm"], sets["Eff"], sets["Inh"], sets["Amb"]) == (capabilities, capabilities, 0, 0)
        assert "NoNewPrivs:\t1" in thread.read_text()


def refusal(program, *arguments, config=None):
    [row] = program.once(*arguments, config=config or {"groups": "context_switches_per_second"}, status=1).unavailable
    assert row["reason"] == "permission"
    return row["detail"]


@pytest.fixture
def private_tracefs(public_pmu):
    """The flag for a sysfs whose tracefs only root can enter."""
    sysfs = public_pmu.folder / "sys"
    event = sysfs / "kernel/tracing/events/sched/sched_switch"
    event.mkdir(parents=True)
    (event / "id").write_text("65000\n")
    (sysfs / "kernel/tracing").chmod(0o700)
    for name in ("bus", "devices"):
        (sysfs / name).symlink_to(f"/sys/{name}")
    return f"--path.sysfs={sysfs}"


def test_root_keeps_only_cap_perfmon(pmu):
    exporter = pmu.serve(config="groups: scheduler")
    exporter.wait_for(SWITCHES)
    assert_every_thread_holds(exporter, PERFMON)
    assert capability_sets(Path(f"/proc/{exporter.pid}/status").read_text())["Bnd"] == PERFMON


@needs_capability("sys_admin")
def test_a_low_port_can_still_be_bound(pmu):
    exporter = pmu.under("unshare", "--net").serve("--groups=scheduler", "--web.listen-address=0.0.0.0:80")
    assert_every_thread_holds(exporter, PERFMON | NET_BIND_SERVICE)


def test_a_user_counts_and_reloads_with_cap_perfmon_and_drops_the_rest(public_pmu):
    exporter = as_nobody(public_pmu, "perfmon", "sys_admin", "dac_read_search").serve(config="events: [cpu-clock:k]")
    exporter.wait_for(SWITCHES)
    assert_every_thread_holds(exporter, PERFMON)
    exporter.config_path.write_text("{groups: scheduler, scope: cpu}")
    exporter.wait_for(SWITCHES, cpu="0")


def test_a_file_capability_that_is_only_permitted_is_raised(public_pmu):
    if subprocess.run(["setcap", "cap_perfmon=p", public_pmu.binary], check=False).returncode != 0:
        pytest.skip("the temporary folder cannot hold file capabilities")
    assert as_nobody(public_pmu).once("--groups=scheduler").find(SWITCHES)
    exporter = as_nobody(public_pmu).serve("--groups=scheduler")
    exporter.wait_for(SWITCHES)
    assert_every_thread_holds(exporter, PERFMON)


def test_without_the_capability_it_serves_the_reason_and_logs_the_fix_once(public_pmu):
    exporter = as_nobody(public_pmu).serve("--groups=scheduler")
    exporter.next_window()
    assert exporter.next_window().reasons(SWITCHES) == {"permission"}
    assert exporter.log().count("lacks CAP_PERFMON") == 1
    assert "setcap cap_perfmon=p" in refusal(as_nobody(public_pmu))


def test_a_user_namespace_is_named_as_the_cause(pmu):
    wrapper = ("unshare", "--user", "--map-root-user")
    if subprocess.run([*wrapper, "true"], check=False).returncode != 0:
        pytest.skip("user namespaces are off")
    assert "user namespace" in refusal(pmu.under(*wrapper))


@needs_capability("sys_admin")
@pytest.mark.skipif(platform.machine() not in PERF_EVENT_OPEN, reason="the call's number here is not known")
@pytest.mark.parametrize("error, advice", [
    (errno.EPERM, "SystemCallFilter=perf_event_open"), (errno.ENOSYS, "SystemCallFilter=perf_event_open"),
    (errno.EACCES, "seccomp"),
], ids=["EPERM", "ENOSYS", "EACCES"])
def test_a_seccomp_filter_is_named_as_the_cause(pmu, error, advice):
    filtered = pmu.under(sys.executable, "-c", SECCOMP_WRAPPER, str(PERF_EVENT_OPEN[platform.machine()]), str(error))
    assert advice in refusal(filtered)


def test_a_measured_command_inherits_no_capability(public_pmu):
    done = as_nobody(public_pmu, "perfmon").run("once", "--groups=scheduler", "--", "cat", "/proc/self/status")
    sets = capability_sets(done.stdout)
    assert (sets["Prm"], sets["Eff"], sets["Inh"], sets["Amb"]) == (0, 0, 0, 0)
    assert re.search(r"page_faults_per_second +[1-9]", done.stdout)


@needs_capability("bpf")
def test_cap_bpf_is_kept_only_for_cgroups_and_a_reload_that_needs_it_asks_for_a_restart(pmu):
    with_cgroups = "{groups: scheduler, cgroups: {match: no-such-cgroup}}"
    assert_every_thread_holds(pmu.serve(config=with_cgroups), PERFMON | BPF)
    exporter = pmu.serve(config="groups: scheduler")
    exporter.config_path.write_text(with_cgroups)
    exporter.wait_for_log("a restart is needed to use CAP_BPF")
    assert SWITCHES in exporter.scrape_until(lambda scrape: scrape.value(RELOADED) == 0 and SWITCHES in scrape)


def test_root_can_reread_a_config_that_only_another_user_may_read(pmu, tmp_path):
    config = tmp_path / "private.yaml"
    config.write_text("groups: scheduler")
    started_before = pmu.serve(config=config)
    config.chmod(0o600)
    subprocess.run(["chown", str(NOBODY), config], check=True)
    started_before.wait_for_log("Permission denied; a restart is needed")

    exporter = pmu.serve(config=config)
    assert_every_thread_holds(exporter, PERFMON | DAC_READ_SEARCH)
    config.write_text("{groups: scheduler, scope: cpu}")
    exporter.wait_for(SWITCHES, cpu="0")


def test_root_can_reread_a_web_config_that_only_another_user_may_read(pmu, tmp_path):
    web = tmp_path / "web.yaml"
    web.write_text("http_server_config: {headers: {X-Frame-Options: deny}}")
    web.chmod(0o600)
    subprocess.run(["chown", str(NOBODY), web], check=True)
    exporter = pmu.serve("--groups=scheduler", "--web.config.file", web)
    assert exporter.get("/metrics").headers["X-Frame-Options"] == "deny"
    assert_every_thread_holds(exporter, PERFMON | DAC_READ_SEARCH)


def test_a_pause_folder_that_cannot_be_read_is_reported_and_followed_once_it_can(public_pmu):
    folder = public_pmu.folder / "run/pause"
    exporter = as_nobody(public_pmu, "perfmon").serve("--groups=scheduler", "--path.pause-dir", folder)
    folder.parent.mkdir(mode=0o700)
    exporter.wait_for_log("cannot watch the pause folder .*Permission denied")
    folder.mkdir()
    folder.chmod(0o755)
    (folder / "job").touch()
    folder.parent.chmod(0o755)
    exporter.wait_for_log("paused: ")


def test_a_tracepoint_needs_tracefs_to_be_readable(public_pmu, private_tracefs):
    config = {"groups": [], "events": "sched:sched_switch"}
    assert "tracefs" in refusal(as_nobody(public_pmu, "perfmon"), private_tracefs, config=config)
    reader = as_nobody(public_pmu, "perfmon", "dac_read_search")
    assert "permission" not in reader.once(private_tracefs, config=config, status=None).reasons("sched:sched_switch")
    assert_every_thread_holds(reader.serve(private_tracefs, config=config), PERFMON | DAC_READ_SEARCH)
    assert_every_thread_holds(reader.serve(private_tracefs, "--groups=scheduler"), PERFMON)
