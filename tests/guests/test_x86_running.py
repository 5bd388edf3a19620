"""The program on the Intel and AMD drivers while CPUs, the watchdog and other tools come and go."""

import x86_load as load
from pytest import approx
from x86_machines import MODELS, core_pmus, on_models

pytestmark = on_models(MODELS, quick=["amdzen4"])

DEFAULTS = {"interval": "500ms", "scope": "system"}
LENGTH = 100_000_000  # Of a loop, in instructions. Each takes a nanosecond.
LOOP = f"loop {LENGTH}"
GENERAL_COUNTERS = dict.fromkeys(MODELS, 8) | {"haswellx": 4, "skylakex": 4, "amdzen4": 6}
CYCLES = "pmu_cycles_per_second"


def start(boot_x86, model):
    """Whatever the test runs stays on CPU 0, and so on one core type."""
    spec = load.loaded(model)
    guest = boot_x86(spec)
    guest.run("taskset -pc 0 1")
    return spec, guest


def branches(spec):
    """An event for any general counter of CPU 0, in perf's syntax."""
    pmu = core_pmus(spec)[0]
    return f"{pmu['name']}/{pmu['events']['branch-instructions']}/"


def branches_in(spec, seconds):
    return load.BRANCHES * spec["tsc_hz"] * seconds


def test_values_follow_the_cpus_that_are_online(boot_x86, model):
    """CPU 2 is the first of the second socket, whose uncore the driver then hands to CPU 3."""
    spec, guest = start(boot_x86, model)
    guest.serve(DEFAULTS)
    before = guest.whole_window()
    for online in (0, 1, 0, 1):
        guest.run(f"echo {online} > /sys/devices/system/cpu/cpu2/online")
        scrape = guest.whole_window()
        assert scrape.total(CYCLES) == approx((load.CPUS - 1 + online) * load.CYCLES * spec["tsc_hz"], rel=0.01)
        has_lone_thread = not online and model in ("haswellx", "skylakex")
        load.check_ratios(scrape, spec, load.RATIOS | (load.TOPDOWN_WITH_A_LONE_THREAD if has_lone_thread else {}))
        if load.RATES[model].keys() & {"uncore_imc", "amd_umc"}:
            dram = "pmu_dram_read_bytes_per_second"
            assert scrape.value(dram) == approx(before.value(dram), rel=0.01)
    assert scrape.value("pmu_exporter_open_counters") == before.value("pmu_exporter_open_counters")


def test_the_watchdog_can_go_and_return(boot_x86, model):
    """Without a spare counter, the plan that has the whole PMU cannot run beside the watchdog."""
    spec, guest = start(boot_x86, model)
    assert guest.run("cat /proc/sys/kernel/nmi_watchdog").strip() == "1"
    guest.serve(DEFAULTS | {"spare_counters": 0})
    for watchdog in (0, 1):
        guest.run(f"echo {watchdog} > /proc/sys/kernel/nmi_watchdog")
        load.check_ratios(guest.whole_window(), spec, load.RATIOS)


def test_a_pause_frees_every_counter(boot_x86, model):
    spec, guest = start(boot_x86, model)
    guest.run("echo 0 > /proc/sys/kernel/nmi_watchdog")
    guest.serve(DEFAULTS)
    full_group = f"{{{','.join([branches(spec)] * GENERAL_COUNTERS[model])}}}"

    assert guest.perf_stat(full_group, LOOP)[0].share == 0
    guest.run("touch pause/profiling; sleep 1")
    assert guest.perf_stat(full_group, LOOP)[0].share == 1
    guest.run("rm pause/profiling")
    load.check_ratios(guest.whole_window(), spec, load.RATIOS)


def test_a_command_has_the_counts_of_its_own_time(boot_x86, model):
    spec, guest = start(boot_x86, model)
    (perf,) = guest.perf_stat(branches(spec), LOOP)
    assert perf.value == approx(branches_in(spec, LENGTH / 1e9), rel=0.02)

    report = guest.once({"groups": ["core", "topdown", "cache", "branch", "tlb"]}, LOOP)
    labels = {"core_type": "core"} if model == "alderlake" else {}
    assert report.value("pmu_branches_per_second", **labels) * report.window_seconds == approx(perf.value, rel=0.02)
    load.check_ratios(report, spec, load.RATIOS, **labels)


def test_perf_stat_counts_beside_the_default_groups(boot_x86, model):
    spec, guest = start(boot_x86, model)
    guest.serve(DEFAULTS)
    counted, milliseconds = guest.perf_stat(f"{branches(spec)},task-clock", LOOP)
    # Haswell's driver keeps a counter off while the sibling thread counts loads on it, for an erratum.
    assert counted.share > 0.5 if model == "haswellx" else counted.share == 1
    assert counted.value == approx(branches_in(spec, milliseconds.value / 1e3), rel=0.02)


def test_values_stay_right_beside_a_perf_that_wants_every_counter(boot_x86, model):
    spec, guest = start(boot_x86, model)
    guest.serve(DEFAULTS)
    events = ",".join([branches(spec)] * GENERAL_COUNTERS[model])
    guest.run(f"perf stat -a -e {events} -- sleep 10000000 > /dev/null 2>&1 & sleep 1")
    scrape = guest.whole_window()
    assert min(sample.value for sample in scrape.find("pmu_metric_coverage_ratio", metric=CYCLES)) < 0.9
    load.check_ratios(scrape, spec, load.RATIOS)


def test_values_return_after_another_tool_has_pinned_a_counter(boot_x86, model):
    spec, guest = start(boot_x86, model)
    guest.serve(DEFAULTS | {"spare_counters": 0})
    guest.pin(branches(spec))
    guest.run("sleep 3")  # It takes some windows to tell starving from waiting.
    load.check_ratios(guest.whole_window(), spec, load.RATIOS)


def test_cgroups_in_kernel_mode_have_the_ratios_of_the_load(boot_x86, model):
    spec, guest = start(boot_x86, model)
    guest.run("cd /sys/fs/cgroup; mkdir busy; echo +cpu > cgroup.subtree_control")
    groups = ["core", "topdown", "cache", "branch"]
    guest.serve(DEFAULTS | {"groups": groups, "cgroups": {"match": ["*"], "groups": groups, "mode": "kernel"}})
    guest.run("sh -c 'echo $$ > /sys/fs/cgroup/busy/cgroup.procs; while loop 20000000; do sleep 0.02; done' &")
    ratios = {series.replace("pmu_", "pmu_cgroup_"): ratio for series, ratio in load.RATIOS.items()}
    labels = {"core_type": "core"} if len(core_pmus(spec)) > 1 else {}
    load.check_ratios(guest.whole_window(), spec, ratios, cgroup="/busy", **labels)
