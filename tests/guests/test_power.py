"""POWER's driver has the strictest rules on which events may share a group."""

import pytest

from guest import ENDLESS_LOOP

MOST_GROUPS = 24
CPI_BREAKDOWN_METRICS = 95


def groups_that_run(guest, selection):
    """The plan's groups, each of which perf must be able to count as it stands."""
    (counters,) = guest.explain({"groups": [selection]})["counters"]
    for group in counters["groups"]:
        counts = guest.perf_stat(f"{{{','.join(group['events'])}}}", "loop 1000000")
        assert [count.share for count in counts] == [1] * len(group["events"]), group
    return counters["groups"]


def served_or_still(report):
    """The names of all metrics. QEMU counts no stall, which is the only cause that one may be missing for."""
    assert all("PM_CMPLU_STALL stayed at 0" in row["detail"] for row in report.unavailable)
    assert report.reasons("stall_cpi") == {"unreliable"}
    return {row["name"] for row in report.metrics + report.unavailable}


def test_the_driver_runs_every_group_of_cpi_breakdown(boot):
    guest = boot("ppc64el", shift=3, cpus=1)
    groups = groups_that_run(guest, "cpi_breakdown")
    print(f"{len(groups)} groups")
    assert 1 < len(groups) <= MOST_GROUPS

    guest.run(ENDLESS_LOOP)
    report = guest.once({"groups": ["cpi_breakdown"], "scope": "system", "interval": "1s"})
    assert len(served_or_still(report)) >= CPI_BREAKDOWN_METRICS
    assert min(row["coverage"] for row in report.metrics) > 0.8 / len(groups)


def test_cpi_breakdown_of_a_command(boot):
    report = boot("ppc64el").once({"groups": ["cpi_breakdown"]}, "loop 400000000")
    assert len(served_or_still(report)) >= CPI_BREAKDOWN_METRICS
    assert report.value("run_cpi") == pytest.approx(1, rel=0.02)


def test_the_driver_accepts_the_transaction_group(boot):
    guest = boot("ppc64el")
    assert groups_that_run(guest, "transaction")
    report = guest.once({"groups": ["transaction"], "scope": "system", "interval": "500ms"})
    # QEMU runs no transaction, so the shares are 0 and the mean length has no value.
    assert report.value("pmu_transaction_cycles_ratio") == 0
    assert report.value("pmu_transaction_aborted_cycles_ratio") == 0
    assert report.reasons("cycles_per_transaction") == {"undefined"}
    assert report.reasons("cycles_per_elision") == {"not_on_this_cpu"}
