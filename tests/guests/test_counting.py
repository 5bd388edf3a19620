"""What the program counts on real drivers, beside perf and beside loops of known length."""

import pytest

from guest import ARCHITECTURES, CPUS, ENDLESS_LOOP
from harness import Report

LENGTH = 400_000_000
LOOP = f"loop {LENGTH}"
INSTRUCTIONS = "pmu_instructions_per_second"
IPC = "pmu_instructions_per_cycle"

on_both = pytest.mark.parametrize("name", ARCHITECTURES)


@on_both
@pytest.mark.parametrize("multiplexed", [False, True], ids=["alone", "multiplexed"])
def test_a_command_has_the_instructions_that_perf_counts(boot, name, multiplexed):
    guest = boot(name)
    (perf,) = guest.perf_stat("instructions", LOOP)
    assert perf.value == pytest.approx(LENGTH, rel=0.01)

    report = guest.once({"groups": ["core"], "events": guest.architecture.many_events if multiplexed else []}, LOOP)
    counted = report.value(INSTRUCTIONS) * report.window_seconds
    print(f"{counted / perf.value - 1:+.2%} from perf")
    assert counted == pytest.approx(perf.value, rel=0.02)
    assert (min(row["coverage"] for row in report.metrics) < 0.9) == multiplexed


@on_both
def test_instructions_per_cycle_are_served(boot, name):
    guest = boot(name, shift=3, cpus=1)
    guest.run(ENDLESS_LOOP)
    guest.serve({"interval": "500ms"})
    guest.run("sleep 1.1")  # For a window of the loop alone: QEMU's POWER misses instructions when programs start.
    # QEMU's cycle is a nanosecond, and this guest's instruction takes 8 of them.
    assert guest.scrape().value(IPC) == pytest.approx(1 / 8, rel=0.02)


def test_instructions_are_booked_to_the_cpu_that_ran_them(boot):
    """Only on POWER, since QEMU has one count of instructions for all Arm CPUs."""
    guest = boot("ppc64el")
    flag = guest.configure({"groups": ["core"], "interval": "1.5s", "scope": "cpu"})
    report = Report(guest.run(f"pmu-exporter once --format=json {flag} & sleep 0.5; taskset -c 2 {LOOP}; wait"))
    counts = [report.value(INSTRUCTIONS, cpu=str(cpu)) * report.window_seconds for cpu in range(CPUS)]
    assert counts == pytest.approx([0, 0, LENGTH, 0], abs=0.02 * LENGTH)


@on_both
def test_perf_stat_still_counts_beside_groups_that_rotate(boot, name):
    guest = boot(name)
    # QEMU's Arm CPU has too few events for the portable groups to rotate by themselves.
    events = guest.architecture.many_events if name == "arm64" else []
    guest.serve({"groups": ["core", "cache", "branch", "tlb", "transaction"], "events": events, "interval": "200ms"})
    assert min(sample.value for sample in guest.scrape().find("pmu_metric_coverage_ratio")) < 0.9

    (instructions,) = guest.perf_stat("instructions", LOOP)
    assert instructions.share == 1
    assert instructions.value == pytest.approx(LENGTH, rel=0.03)
    # Plain `perf stat` has many events, which take turns on what is left.
    summary = guest.run(f"perf stat -x ';' --log-fd 1 -- {LOOP}")
    (count,) = (row.split(";")[0] for row in summary.splitlines() if ";instructions;" in row)
    assert float(count) == pytest.approx(LENGTH, rel=0.05), summary
