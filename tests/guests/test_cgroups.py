"""Hardware counts for each cgroup, and what a pause leaves on the PMU."""

import pytest

from guest import ARCHITECTURES

LENGTHS = {"short": 200_000_000, "long": 500_000_000}
INSTRUCTIONS = "pmu_cgroup_instructions_total"


def serve_cgroups(guest, mode, events=()):
    guest.run(f"cd /sys/fs/cgroup; mkdir {' '.join(LENGTHS)}")
    # QEMU runs one CPU at a time. From any other, the exporter would take time from the loops without their knowing.
    guest.run("taskset -pc 1 1")
    cgroups = {"match": ["*"], "groups": ["core"], "mode": mode}
    guest.serve({"groups": ["core"], "events": events, "interval": "500ms", "cgroups": cgroups})
    assert guest.scrape().value("pmu_exporter_cgroup_mode_info", mode=mode) == 1


def use_version_2(guest):
    # The kernel refuses cgroup events until some controller is enabled.
    guest.run("echo +cpu > /sys/fs/cgroup/cgroup.subtree_control")


def check_loops(guest):
    """Both loops share CPU 1 at first, and the long one ends on CPU 2."""
    guest.run(f"""
        within() {{ sh -c "echo \\$\\$ > /sys/fs/cgroup/$1/cgroup.procs; exec taskset -c $2 loop $3"; }}
        within short 1 {LENGTHS["short"]} &
        within long 1 {LENGTHS["long"] * 4 // 5}
        wait
        within long 2 {LENGTHS["long"] // 5}
        sleep 1.5
    """)
    scrape = guest.scrape()
    counted = {name: scrape.value(INSTRUCTIONS, cgroup=f"/{name}") for name in LENGTHS}
    print({name: f"{counted[name] / length - 1:+.2%}" for name, length in LENGTHS.items()})
    assert counted == pytest.approx(LENGTHS, rel=0.05)
    return scrape


@pytest.mark.parametrize("mode", ["bpf", "kernel"])
@pytest.mark.parametrize("multiplexed", [False, True], ids=["alone", "multiplexed"])
def test_each_cgroup_gets_its_own_instructions(boot, mode, multiplexed):
    guest = boot("ppc64el")
    use_version_2(guest)
    serve_cgroups(guest, mode, guest.architecture.many_events if multiplexed else ())
    scrape = check_loops(guest)
    assert (min(sample.value for sample in scrape.find("pmu_metric_coverage_ratio")) < 0.9) == multiplexed


@pytest.mark.parametrize("mode", ["bpf", "kernel"])
def test_cgroups_of_version_1(boot, mode):
    """On Arm, because the BPF program for these needs BTF, which Debian 12's POWER kernel lacks."""
    guest = boot("arm64")
    guest.run("mount -t cgroup -o perf_event none /sys/fs/cgroup")
    serve_cgroups(guest, mode)
    check_loops(guest)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_pause_frees_the_counters_that_bpf_holds(boot, name):
    """A BPF map keeps its events on the PMU after their descriptors are closed. Only a rival can tell."""
    guest = boot(name)
    use_version_2(guest)
    serve_cgroups(guest, "bpf", guest.architecture.many_events if name == "ppc64el" else ())  # They must rotate.

    def share_of_full_group():
        return guest.perf_stat(guest.architecture.full_group, "loop 50000000")[0].share

    assert share_of_full_group() == 0
    guest.run("touch pause/profiling; sleep 1")
    assert share_of_full_group() == 1
    assert guest.scrape().value("pmu_exporter_paused") == 1

    guest.run("rm pause/profiling; sleep 1.1")
    check_loops(guest)
    assert share_of_full_group() == 0
