"""The program against what real perf printed on the same simulated machines."""

import subprocess
import sys

import pytest
import rig

from harness import BINARY


def run_check(script, *arguments):
    done = subprocess.run([sys.executable, rig.HERE / script, BINARY, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("machine", rig.recorded_machines())
def test_every_vendor_metric_has_the_right_value(machine):
    run_check("check-values", machine)


def test_multiplexing_error_is_at_most_a_quarter_of_perfs():
    run_check("check-accuracy")
