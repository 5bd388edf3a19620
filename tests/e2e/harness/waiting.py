"""Waiting for a condition rather than for a time, so that tests hold on a loaded machine."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

PATIENCE_SECONDS = 60.0


def wait_until(condition: Callable[[], Result | None], what: str = "the condition",
               timeout: float = PATIENCE_SECONDS) -> Result:
    """The first true result of `condition`."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s in vain for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return result
