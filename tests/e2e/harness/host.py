"""What this machine lets the tests do, as marks that skip with a reason."""

import os
import re
from pathlib import Path

import pytest

CAPABILITY_BITS = {
    "setuid": 7, "setpcap": 8, "sys_ptrace": 19, "sys_admin": 21, "sys_resource": 24, "perfmon": 38, "bpf": 39,
}


def has_capability(name: str) -> bool:
    effective = re.findall(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[0]
    return bool(int(effective, 16) >> CAPABILITY_BITS[name] & 1)


def can_count_cpus() -> bool:
    """Whether the real kernel lets this user count whole CPUs. The simulated machines need nothing."""
    setting = Path("/proc/sys/kernel/perf_event_paranoid")
    if not setting.exists():
        return False
    paranoid = int(setting.read_text())
    return paranoid <= 0 or has_capability("sys_admin") or (paranoid <= 2 and has_capability("perfmon"))


def needs_capability(name: str) -> pytest.MarkDecorator:
    return pytest.mark.skipif(not has_capability(name), reason=f"needs CAP_{name.upper()}")


needs_counters = pytest.mark.skipif(not can_count_cpus(), reason="needs the privilege to count whole CPUs")
needs_plain_build = pytest.mark.skipif("PMU_SANITIZER" in os.environ,
                                       reason="a sanitizer brings its own memory, threads and system calls")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
