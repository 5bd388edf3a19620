"""Real cgroups that a test or a benchmark makes for itself, and removes again."""

import contextlib
import errno
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path


def find_hierarchy() -> Path | None:
    """The mount that holds the perf_event controller, if this user can make cgroups in it."""
    for name in ("perf_event", "unified", "."):
        mount = Path("/sys/fs/cgroup", name)
        if (mount / "cgroup.procs").exists():
            return mount if os.access(mount, os.W_OK) else None
    return None


class CgroupTree:
    """A cgroup with a unique name. The methods take paths below it."""

    def __init__(self, hierarchy: Path) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="pmu-test-", dir=hierarchy))
        self.folder.chmod(0o755)
        self.name = self.folder.name
        self.processes: list[subprocess.Popen[str]] = []

    def label(self, path: str) -> str:
        return f"/{self.name}/{path}"

    def make(self, *paths: str) -> None:
        for path in paths:
            (self.folder / path).mkdir(parents=True, exist_ok=True)

    def remove(self, *paths: str) -> None:
        for path in paths:
            for folder, _, _ in os.walk(self.folder / path, topdown=False):
                _remove_cgroup(folder)

    def enter(self, path: str) -> list[str]:
        """The start of a command that runs the rest in this cgroup."""
        self.make(path)
        return ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(self.folder / path / "cgroup.procs")]

    def start(self, path: str, *command: str | Path) -> subprocess.Popen[str]:
        """With pipes for its input and output. It is killed when the tree is removed."""
        process = subprocess.Popen([*self.enter(path), *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                   text=True, bufsize=1)
        self.processes.append(process)
        return process

    def kill_all(self) -> None:
        for process in self.processes:
            process.kill()
        while self.processes:
            self.processes.pop().communicate()


@contextlib.contextmanager
def own_cgroups(hierarchy: Path) -> Iterator[CgroupTree]:
    tree = CgroupTree(hierarchy)
    try:
        yield tree
    finally:
        tree.kill_all()
        tree.remove(".")


def _remove_cgroup(folder: str) -> None:
    """A cgroup can stay busy for a moment after its last process has ended."""
    deadline = time.monotonic() + 10
    while True:
        try:
            return os.rmdir(folder)
        except OSError as error:
            if error.errno != errno.EBUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
