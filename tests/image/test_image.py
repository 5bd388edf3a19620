"""The container image, run by buildah on this machine's kernel."""

import json
import subprocess
from pathlib import Path

import pytest

from harness import Report, Scrape, wait_until
from harness.process import Server

IMAGE = "pmu-exporter:test"
PROGRAM = "/usr/bin/pmu-exporter"
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def buildah(*arguments):
    return subprocess.run(["buildah", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


@pytest.fixture(scope="module")
def container(tmp_path_factory):
    # Docker's and containerd's filters allow this call to a container with CAP_PERFMON. buildah's does not.
    profile = json.loads(Path("/usr/share/containers/seccomp.json").read_text())
    for rule in profile["syscalls"]:
        rule["names"] = [name for name in rule["names"] if name != "perf_event_open"]
    profile["syscalls"].append({"names": ["perf_event_open"], "action": "SCMP_ACT_ALLOW"})
    path = tmp_path_factory.mktemp("seccomp") / "profile.json"
    path.write_text(json.dumps(profile))
    name = buildah("from", "--pull-never", f"--security-opt=seccomp={path}", IMAGE)
    yield name
    buildah("rm", name)


def command(container, *arguments, capability=None):
    return ["buildah", "run", *([f"--cap-add={capability}"] if capability else []), container, PROGRAM, *arguments]


def test_it_is_small_has_no_shell_and_is_not_root(container):
    root = Path(buildah("mount", container))
    size = sum(path.lstat().st_size for path in root.rglob("*"))
    print(f"the image's files take {size / 1e6:.1f} MB")
    assert size < 120e6
    assert not list(root.glob("**/bin/*sh"))
    assert (root / "usr/share/doc/pmu-exporter/licenses/libc6").is_file()
    assert "Version: " in (root / "var/lib/dpkg/status.d/libc6").read_text()

    config = json.loads(buildah("inspect", "--type=image", IMAGE))["Docker"]["config"]
    assert config["User"] == "65534:65534"
    assert config["Entrypoint"] == [PROGRAM]
    assert config["Healthcheck"]["Test"] == ["CMD", PROGRAM, "probe"]


def test_it_has_the_vendor_tables(container):
    subprocess.run(command(container, "check-config", "--groups=TopdownL2,cpi_breakdown"), check=True)


@pytest.mark.skipif(PARANOID > 2, reason="this kernel ignores CAP_PERFMON")
def test_it_counts_with_perfmon_alone_and_listens_everywhere(container, tmp_path):
    assert subprocess.run(command(container, "probe")).returncode == 1
    server = Server(command(container, "--interval=200ms", capability="CAP_PERFMON"), tmp_path / "log")
    try:
        server.wait_for_log("listening on")
        server.address = "127.0.0.2:10120"  # The program's own default would not answer here.
        wait_until(lambda: server.get("/-/ready").status == 200, "a window")
        assert Scrape(server.get("/metrics").text).total("pmu_context_switches_total") > 0
        assert "capabilities kept: CAP_PERFMON\n" in server.log()
        subprocess.run(command(container, "probe"), check=True)
    finally:
        server.stop()


@pytest.mark.skipif(PARANOID < 1, reason="this kernel lets anyone count")
def test_without_the_capability_it_starts_and_says_so(container):
    done = subprocess.run(command(container, "once", "--format=json", "--groups=scheduler", "--interval=100ms"),
                          stdout=subprocess.PIPE, text=True)
    assert done.returncode == 1
    (row,) = Report(done.stdout).absent("context_switches_per_second")
    assert row["reason"] == "permission"
    assert "--cap-add=PERFMON" in row["detail"]
