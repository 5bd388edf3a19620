"""The costs that are counts. Times are in ./dev bench, and allocations in the sampler's unit tests."""

from harness import needs_capability, needs_counters, needs_plain_build, wait_until
from harness.tracing import system_calls_of_a_window, wake_ups

pytestmark = needs_plain_build

# The timed wait takes two; one looks for uevents, and one at the watchdog. Some machines' clocks take calls too.
OTHER_CALLS = 4
WINDOWS = "pmu_exporter_windows_total"


def calls_but_clocks(exporter):
    return [call for call in system_calls_of_a_window(exporter) if not call.startswith("clock_gettime")]


@needs_counters
@needs_capability("sys_ptrace")
def test_a_window_reads_each_group_once(pmu):
    exporter = pmu.serve("--groups=scheduler", "--scope=cpu")
    groups = exporter.wait_for("pmu_page_faults_per_second").value("pmu_exporter_event_groups")
    calls = calls_but_clocks(exporter)
    assert calls.count("read") == groups and len(calls) <= groups + OTHER_CALLS, calls


@needs_capability("sys_ptrace")
def test_the_other_calls_do_not_grow_with_the_machine(pmu):
    """Simulated counters are read without a system call."""
    machine = pmu.on("sapphirerapids-2s", private_tree=True, cores=8)
    (machine.sysfs / "kernel").mkdir(exist_ok=True)
    (machine.sysfs / "kernel/uevent_seqnum").write_text("1\n")
    exporter = machine.serve("--scope=cpu")
    exporter.wait_for("pmu_dram_read_bytes_per_second")
    calls = calls_but_clocks(exporter)
    assert len(calls) <= OTHER_CALLS, calls


def test_only_the_sampler_wakes_and_once_a_window(pmu, tmp_path):
    (tmp_path / "quiet/pause").mkdir(parents=True)
    machine = pmu.on("skylakex-2s")
    exporter = machine.serve("--path.pause-dir", tmp_path / "quiet/pause", "--groups=core")
    clock = machine.serve("--groups=core")
    exporter.wait_for(WINDOWS)

    def wakes_once_a_window():
        first, before = clock.next_window().value(WINDOWS), wake_ups(exporter)
        last = clock.scrape_until(lambda scrape: scrape.value(WINDOWS) >= first + 6).value(WINDOWS)
        return 0 < wake_ups(exporter) - before <= last - first + 1

    wait_until(wakes_once_a_window, timeout=20)


def test_descriptors_are_the_counters_and_a_few_more(pmu):
    def others(cores):
        exporter = pmu.on("skylakex-2s", cores=cores).serve("--groups=core,dram")
        exporter.wait_for("pmu_cycles_per_second")
        scrape = exporter.next_window()
        return scrape.value("process_open_fds") - scrape.value("pmu_exporter_open_counters")

    # The previous scrape's connection may not have closed yet.
    few, many = others(cores=2), others(cores=16)
    assert 0 < few <= 20 and abs(many - few) <= 2
