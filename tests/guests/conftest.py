"""Each test boots its own guest, so nothing that it does to CPUs or cgroups outlives it."""

import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("guest", "harness.console", "x86_load")

import image  # noqa: E402
import x86_machines  # noqa: E402
from guest import ARCHITECTURES, Architecture, Guest, Json  # noqa: E402
from harness import BINARY, REPOSITORY  # noqa: E402

X86 = "amd64"
FOLDER = Path(os.environ.get("PMU_GUESTS_DIR", REPOSITORY / "build/guests"))
CHOSEN = os.environ.get("PMU_GUESTS", " ".join((X86, *ARCHITECTURES))).split()


@pytest.fixture(scope="session")
def initramfs_of(tmp_path_factory: pytest.TempPathFactory) -> Callable[[str, str], Path]:
    @functools.cache
    def pack(name: str, tables: str) -> Path:
        folder = FOLDER / name
        sysroot, exporter = (Path("/"), BINARY) if name == X86 else (folder / "sysroot", folder / "build/pmu-exporter")
        return image.pack(sysroot, exporter, folder / "loop", tables, tmp_path_factory.mktemp(name))

    return pack


@pytest.fixture
def boot(initramfs_of: Callable[[str, str], Path]) -> Iterator[Callable[..., Guest]]:
    """`boot(NAME)` starts a guest. A larger shift makes its seconds cheaper, and the kernel's share of them larger."""
    guests: list[Guest] = []

    def start(name: str, architecture: Architecture | None = None, **options: int) -> Guest:
        if name not in CHOSEN:
            pytest.skip(f"{name} is not among PMU_GUESTS")
        architecture = architecture or ARCHITECTURES[name]
        (kernel,) = (FOLDER / name).glob("boot/vmlinu*")
        guests.append(Guest(architecture, kernel, initramfs_of(name, architecture.tables), **options))
        guests[-1].read_answer()
        return guests[-1]

    yield start
    for guest in guests:
        guest.close()


@pytest.fixture
def boot_x86(boot: Callable[..., Guest]) -> Callable[..., Guest]:
    """`boot_x86(DESCRIPTION, KERNEL_PARAMETER...)`; see x86_machines.py."""
    def start(spec: Json, *parameters: str) -> Guest:
        return boot(X86, x86_machines.architecture(spec, *parameters))

    return start
