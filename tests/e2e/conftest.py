"""Fixtures of the end-to-end tests. They stop whatever a test has started."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from harness import BINARY, Program, Prometheus


@pytest.fixture
def pmu(tmp_path: Path) -> Iterator[Program]:
    """The binary on this machine; `pmu.on("skylakex-2s", threads=1)` is the same on a simulated one."""
    program = Program(tmp_path)
    yield program
    program.stop_all()


@pytest.fixture
def public_pmu() -> Iterator[Program]:
    """A copy of the binary, without vendor tables, that any user can reach. For `under("setpriv", ...)`."""
    with tempfile.TemporaryDirectory(prefix="pmu-test-") as name:
        folder = Path(name)
        folder.chmod(0o755)
        program = Program(folder, binary=Path(shutil.copy(BINARY, folder)))
        yield program
        program.stop_all()


@pytest.fixture
def prometheus(tmp_path: Path) -> Iterator[Callable[..., Prometheus]]:
    """`prometheus(JOB...)` starts a real server; see Prometheus."""
    started: list[Prometheus] = []

    def start(*jobs: Any, **config: Any) -> Prometheus:
        server = Prometheus(Path(tempfile.mkdtemp(prefix="prometheus-", dir=tmp_path)), jobs, **config)
        started.append(server)
        server.wait_until_ready()
        return server

    yield start
    for server in started:
        server.stop()
