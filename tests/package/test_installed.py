"""Each way to install gives a program that works outside the checkout."""

import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from harness import REPOSITORY, Program, needs_counters

SHIPPING = Path(os.environ["PMU_SHIPPING_DIR"])
(DEB,) = SHIPPING.glob("packages/*.deb")
(TARBALL,) = SHIPPING.glob("packages/*.tar.gz")


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def unpack_deb(folder):
    output("dpkg-deb", "--extract", DEB, folder)
    return folder / "usr"


def unpack_tarball(folder):
    output("tar", "-C", folder, "-xf", TARBALL)
    (prefix,) = folder.iterdir()
    return prefix


def build_clone(folder):
    """Of the last commit. The clone is gone before the program runs."""
    with tempfile.TemporaryDirectory(dir=SHIPPING) as clone:
        output("git", "clone", "--quiet", REPOSITORY.as_uri(), clone)
        output("./dev", "run", "--version", cwd=clone, env={**os.environ, "PMU_BUILD_DIR": "build"})
        output("cmake", "--install", "build", "--prefix", folder, cwd=clone)
    return folder


@pytest.fixture(scope="module", params=[unpack_deb, unpack_tarball, build_clone])
def prefix(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    yield request.param(folder)
    shutil.rmtree(folder)


@pytest.fixture
def installed(prefix, tmp_path):
    program = Program(tmp_path, binary=prefix / "bin/pmu-exporter")
    yield program
    program.stop_all()


@pytest.mark.parametrize("machine, name, series", [
    ("skylakex-2s", "tma_retiring", "pmu_vendor_tma_retiring_ratio"),
    ("power9-2s", "cpi_breakdown", "pmu_breakdown_cycles_per_instruction"),
])
def test_it_serves_vendor_metrics_from_its_own_tables(installed, machine, name, series):
    scrape = installed.on(machine, threads=1).serve(f"--groups={name}", interval="1s").wait_for(series)
    assert scrape.total(series) > 0


@needs_counters
def test_it_counts_on_this_machine(installed):
    scrape = installed.serve().wait_for("pmu_context_switches_total")
    assert scrape.total("pmu_context_switches_total") > 0


def test_the_tarball_loads_the_libraries_that_it_brings_and_has_their_licences(tmp_path):
    prefix = unpack_tarball(tmp_path)
    loaded = output("ldd", prefix / "bin/pmu-exporter")
    libraries = [path.name for path in (prefix / "lib/pmu-exporter").iterdir()]
    assert libraries
    for library in libraries:
        assert f"{library} => {prefix}/bin/../lib/pmu-exporter/" in loaded
        assert list(prefix.glob(f"share/doc/pmu-exporter/licenses/{library.partition('.')[0]}*"))
    assert "GNU GENERAL PUBLIC LICENSE" in (prefix / "share/doc/pmu-exporter/licenses/GPL-2").read_text()


def test_only_root_can_change_what_is_packed():
    with tarfile.open(TARBALL) as archive:
        assert not [member.name for member in archive if member.uid or member.mode & 0o022 or ~member.mode & 0o444]
    for line in output("dpkg-deb", "--contents", DEB).splitlines():
        mode, owner = line.split()[:2]
        assert (mode[1:], owner) in [("rwxr-xr-x", "root/root"), ("rw-r--r--", "root/root")], line
