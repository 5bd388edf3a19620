"""Each test boots its own guest, so nothing that it does to CPUs or cgroups outlives it."""

import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("guest", "harness.console")

import image  # noqa: E402
from guest import ARCHITECTURES, Guest  # noqa: E402
from harness import REPOSITORY  # noqa: E402

FOLDER = Path(os.environ.get("PMU_GUESTS_DIR", REPOSITORY / "build/guests"))
CHOSEN = os.environ.get("PMU_GUESTS", " ".join(ARCHITECTURES)).split()


@pytest.fixture(scope="session")
def initramfs_of(tmp_path_factory: pytest.TempPathFactory) -> Callable[[str], Path]:
    return functools.cache(
        lambda name: image.pack(FOLDER / name, ARCHITECTURES[name].tables, tmp_path_factory.mktemp(name)))


@pytest.fixture
def boot(initramfs_of: Callable[[str], Path]) -> Iterator[Callable[..., Guest]]:
    """`boot(NAME)` starts a guest. A larger shift makes its seconds cheaper, and the kernel's share of them larger."""
    guests: list[Guest] = []

    def start(name: str, **options: int) -> Guest:
        if name not in CHOSEN:
            pytest.skip(f"{name} is not among PMU_GUESTS")
        (kernel,) = (FOLDER / name).glob("boot/vmlinu*")
        guests.append(Guest(name, kernel, initramfs_of(name), **options))
        guests[-1].read_answer()
        return guests[-1]

    yield start
    for guest in guests:
        guest.close()
