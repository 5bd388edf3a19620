"""What the end-to-end tests share. The fixtures that hand these out are in conftest.py."""

import pytest

pytest.register_assert_rewrite("harness.exposition", "harness.program", "harness.prometheus")

from harness.exposition import Sample, Scrape  # noqa: E402
from harness.host import (  # noqa: E402
    can_count_cpus, has_capability, needs_capability, needs_counters, needs_plain_build, needs_root,
)
from harness.program import BINARY, MACHINES, REPOSITORY, Exporter, Program, Report  # noqa: E402
from harness.prometheus import Prometheus, check_metrics, promtool  # noqa: E402
from harness.waiting import wait_until  # noqa: E402

__all__ = [
    "BINARY", "MACHINES", "REPOSITORY", "Exporter", "Program", "Prometheus", "Report", "Sample", "Scrape",
    "can_count_cpus", "check_metrics", "has_capability", "needs_capability", "needs_counters", "needs_plain_build",
    "needs_root", "promtool", "wait_until",
]
