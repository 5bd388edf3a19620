"""Quick checks of what is installed and shipped. The suites package, systemd, image and kubernetes do the rest."""

import hashlib
import re
import shutil
import subprocess

import pytest
import yaml

from harness import BINARY, REPOSITORY, Program
from harness.process import Server

KUBERNETES = REPOSITORY / "config/kubernetes"
UNIT = "lib/systemd/system/pmu-exporter.service"
CONFIG = "etc/pmu-exporter/pmu-exporter.yaml"

needs_build_folder = pytest.mark.skipif(not (BINARY.parent / "cmake_install.cmake").exists(),
                                        reason="the binary is not in a build folder")


def install(prefix):
    # Naming the one component spares the install_manifest.txt of a real install.
    subprocess.run(["cmake", "--install", BINARY.parent, "--component", "Unspecified", "--prefix", prefix], check=True)


@needs_build_folder
def test_it_installs_to_any_prefix_and_an_upgrade_keeps_the_config(tmp_path):
    prefix = tmp_path / "my tools"
    install(prefix)
    assert (prefix / CONFIG).read_text() == (REPOSITORY / "config/pmu-exporter.yaml").read_text()
    assert f'ExecStart="{prefix}/bin/pmu-exporter" "--config.file={prefix}/{CONFIG}"' in (prefix / UNIT).read_text()

    (prefix / CONFIG).write_text("groups: [tma_retiring]\n")
    stale_table = prefix / "share/pmu-exporter/arch/x86/skylakex/renamed.json"
    stale_table.write_text("[]")
    install(prefix)
    assert not stale_table.exists()
    program = Program(tmp_path, binary=prefix / "bin/pmu-exporter").on("skylakex-2s", threads=1)
    assert program.once(config=prefix / CONFIG).value("tma_retiring", socket="0") > 0


@needs_build_folder
@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_the_unit_is_valid_and_sandboxed(tmp_path):
    install(tmp_path)
    unit = tmp_path / UNIT
    subprocess.run(["systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit], check=True)
    subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=20", unit], check=True)


def test_the_man_page_has_the_programs_flags(pmu):
    flag = r"--[a-z][a-z.-]*[a-z]"
    page = (REPOSITORY / "exporter/packaging/pmu-exporter.1").read_text().replace("\\-", "-")
    assert set(re.findall(flag, page)) == set(re.findall(flag, pmu.run("--help").stdout))


def test_the_images_variable_is_the_default_address_and_a_flag_replaces_it(pmu, tmp_path):
    program = pmu.with_env(PMU_EXPORTER_LISTEN_ADDRESS="127.0.0.2:0")
    assert "127.0.0.2" not in program.serve("--web.listen-address=127.0.0.1:0").log()
    server = Server([str(BINARY)], tmp_path / "log", program.env)
    try:
        address = server.wait_for_log(r"listening on (127\.0\.0\.2:\d+)\D")[1]
        pmu.with_env(PMU_EXPORTER_LISTEN_ADDRESS=address).run("probe")
    finally:
        server.stop()


@pytest.mark.parametrize("manifest", ["pmu-exporter.yaml", "podmonitor.yaml"])
def test_the_plain_manifests_are_not_stale(manifest):
    files = sorted((path for path in (KUBERNETES / "chart").rglob("*") if path.is_file()), key=str)
    chart_sum = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16]
    assert f"# chart sum: {chart_sum}\n" in (KUBERNETES / manifest).read_text(), "run config/kubernetes/generate"


def test_the_chart_fits_this_program(pmu):
    chart = yaml.safe_load((KUBERNETES / "chart/Chart.yaml").read_text())
    assert chart["appVersion"] in pmu.run("--version").stdout.split()

    made = {item["kind"]: item for item in yaml.safe_load_all((KUBERNETES / "pmu-exporter.yaml").read_text())}
    config = yaml.safe_load(made["ConfigMap"]["data"]["pmu-exporter.yaml"])
    per_pod = yaml.safe_load((KUBERNETES / "chart/values.yaml").read_text())["perPod"]
    config["cgroups"] = {"match": ["kubernetes"], "groups": per_pod["groups"], "limit": per_pod["limit"]}
    pmu.run("check-config", config=config)
