"""The program against what real perf printed on the same simulated machines."""

import re
import subprocess
import sys

import pytest
import rig

from harness import BINARY


def run_script(script, *arguments):
    return subprocess.run([sys.executable, rig.HERE / script, *arguments], capture_output=True, text=True)


def run_check(script, *arguments):
    done = run_script(script, BINARY, *arguments)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("machine", rig.recorded_machines())
def test_every_vendor_metric_has_the_right_value(machine):
    run_check("check-values", machine)


# For each machine: a piece of events/corrections, a slip of the same length, and a metric that it spoils.
SLIPS = {
    "skylakex-2s": [
        ("0x12cc023300000000", "0x12cc023100000000", "llc_code_read_mpi_demand_plus_prefetch"),
        ("{formula} / #num_dies", "{formula} * #num_dies", "tma_info_system_uncore_frequency"),
        ("utilization * #SYSTEM_TSC_FREQ / 1e9", "utilization * #SYSTEM_TSC_FREQ / 2e9", "tma_contested_accesses"),
    ],
    "sapphirerapids-2s": [
        ("max(RS.EMPTY_RESOURCE", "max(RS.EMPTY         ", "tma_ports_utilized_0"),
        ("{formula} * #num_dies / #num_packages", "{formula} * #num_dies * #num_packages", "llc_demand_data_read_miss"),
    ],
    "amdzen4-2s": [('"ScaleUnit": "1ns"', '"ScaleUnit": "2ns"', "l3_read_miss_latency")],
    "power9-2s": [("- lrq_stall_cpi - emq_stall_cpi", "- lrq_stall_cpi + emq_stall_cpi", "lsu_other_stall_cpi")],
}


@pytest.mark.parametrize("machine", SLIPS)
def test_a_wrong_correction_fails_the_check(tmp_path, machine):
    """events/ is built into the program as text, so a copy of the program can be given mistakes."""
    content = BINARY.read_bytes()
    for right, wrong, _ in SLIPS[machine]:
        assert right.encode() in content and len(wrong) == len(right)
        content = content.replace(right.encode(), wrong.encode())
    spoilt = tmp_path / BINARY.name
    spoilt.write_bytes(content)
    spoilt.chmod(0o755)
    (tmp_path / "share").symlink_to(BINARY.parent / "share")
    done = run_script("check-values", spoilt, machine)
    assert done.returncode == 1
    for _, _, metric in SLIPS[machine]:
        assert re.search(rf": {metric}\w*: wrong: [-\d]", done.stdout), done.stdout + done.stderr


def test_multiplexing_error_is_at_most_a_quarter_of_perfs():
    run_check("check-accuracy")
