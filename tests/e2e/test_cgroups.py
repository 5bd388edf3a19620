"""Per-cgroup counting on the real kernel, against the kernel's own accounting of each process."""

import os
import re
import signal
import sys
import time
from pathlib import Path

import pytest
from cgroup_tree import find_hierarchy, own_cgroups

from harness import can_count_cpus, check_metrics, has_capability, needs_capability, needs_root, wait_until

SWITCHES = "pmu_cgroup_context_switches_total"
FAULTS = "pmu_cgroup_page_faults_total"
SWITCH_RATE = "pmu_cgroup_context_switches_per_second"
FAULT_RATE = "pmu_cgroup_page_faults_per_second"
MODE = "pmu_exporter_cgroup_mode_info"
WATCHED = "pmu_exporter_cgroups_watched"
OVER_LIMIT = "pmu_exporter_cgroups_over_limit"
MAP_BYTES = "pmu_exporter_bpf_map_bytes"

CPUS = sorted(os.sched_getaffinity(0))
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
needs_bpf = needs_capability("bpf")
in_both_modes = pytest.mark.parametrize("mode", [pytest.param("bpf", marks=needs_bpf), "kernel"])

# For each line of input: that many rounds of page faults and a nap, or with "spin" faults alone until SIGALRM.
WORKER = """
import mmap, signal, sys, time
def fault():
    with mmap.mmap(-1, 4 * mmap.PAGESIZE) as pages:
        pages[::mmap.PAGESIZE] = b"1234"
alarms = []
signal.signal(signal.SIGALRM, lambda *_: alarms.append(1))
print(flush=True)
for line in sys.stdin:
    if line == "spin\\n":
        alarms.clear()
        signal.alarm(20)
        while not alarms:
            fault()
    else:
        for _ in range(int(line)):
            fault()
            time.sleep(1e-5)
    print(flush=True)
"""


class Worker:
    """A process in a cgroup. It causes no events but when it is told to."""

    def __init__(self, tree, path):
        self.process = tree.start(path, sys.executable, "-Sc", WORKER)
        self.pid = self.process.pid
        self.finish()

    def begin(self, order):
        print(order, file=self.process.stdin)

    def finish(self):
        assert self.process.stdout.readline() == "\n"
        wait_until(lambda: self._stat()[0] == "S", "the worker to rest")

    def work(self, rounds=1000):
        self.begin(rounds)
        self.finish()

    def accounted(self):
        switches = re.findall(r"ctxt_switches:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        stat = self._stat()
        minor_faults, major_faults = stat[7], stat[9]
        return {SWITCHES: sum(map(int, switches)), FAULTS: int(minor_faults) + int(major_faults)}

    def _stat(self):
        return Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()


@pytest.fixture
def tree():
    hierarchy = find_hierarchy()
    if hierarchy is None or not can_count_cpus():
        pytest.skip("needs the privilege to make cgroups and to count whole CPUs")
    with own_cgroups(hierarchy) as made:
        yield made


def settings(*match, **more):
    return {"groups": ["scheduler"], "cgroups": {"match": list(match), "groups": ["scheduler"], **more}}


def serve(pmu, config, *flags):
    return pmu.serve("--log.level=debug", *flags, config=config, interval="100ms")


def whole_window(exporter):
    """The first window that begins after now, which is the second to end."""
    now = time.time()

    def began_later(scrape):
        end, duration = "pmu_window_end_timestamp_seconds", "pmu_window_duration_seconds"
        return end in scrape and scrape.value(end) - scrape.value(duration) > now + 0.002

    return exporter.scrape_until(began_later, "a whole window")


def paths_in(scrape):
    return {sample.labels["cgroup"].split("/", 2)[2] for sample in scrape.find(SWITCH_RATE)}


def descriptor_details(exporter):
    """The fdinfo of each descriptor but those of connections, which come and go."""
    details = []
    for link in Path(f"/proc/{exporter.pid}/fd").iterdir():
        try:
            if not os.readlink(link).startswith("socket:"):
                details.append(Path(f"/proc/{exporter.pid}/fdinfo/{link.name}").read_text())
        except FileNotFoundError:
            continue
    return details


def lasting_descriptors(exporter):
    """The fewest in some looks, since each window opens a few files for a moment."""
    return min(len(descriptor_details(exporter)) for _ in range(5))


def check_counts(exporter, work, *subjects):
    """What is counted during `work` must be what the kernel accounts. A subject is labels and their workers.

    Where the exporter reports that the kernel withheld a switch from BPF, a run that is too high is repeated.
    """
    def totals(scrape):
        return [(scrape.value(series, **labels), sum(worker.accounted()[series] for worker in workers))
                for labels, workers in subjects for series in (SWITCHES, FAULTS)]

    for _ in range(6):
        log_start = len(exporter.log())
        before = totals(whole_window(exporter))
        work()
        scrape = whole_window(exporter)
        gains = [(counted - counted_before, accounted - accounted_before)
                 for (counted, accounted), (counted_before, accounted_before) in zip(totals(scrape), before)]
        wrong = [(counted, accounted) for counted, accounted in gains
                 if counted != pytest.approx(accounted, rel=0.02) or accounted == 0]
        if not wrong:
            return scrape
        assert all(counted > accounted for counted, accounted in wrong), gains
        assert "the kernel skipped BPF" in exporter.log()[log_start:], gains
    pytest.fail(f"counted and accounted never agreed: {gains}")


def check_one_worker(exporter, tree, worker, path):
    return check_counts(exporter, worker.work, ({"cgroup": tree.label(path)}, [worker]))


@in_both_modes
def test_counts_agree_with_the_kernel_in_nested_cgroups(pmu, tree, mode):
    outer, inner, unwatched, other = (Worker(tree, path) for path in ("a/x", "a/in", "a/in/not/watched", "b"))
    tree.make("idle")
    exporter = serve(pmu, settings(f"{tree.name}/*", f"{tree.name}/a/in", mode=mode))
    rounds = {outer: 500, inner: 1000, unwatched: 2000, other: 700}

    def work_at_once():
        for worker, count in rounds.items():
            worker.begin(count)
        for worker in rounds:
            worker.finish()

    after = check_counts(exporter, work_at_once,
                         ({"cgroup": tree.label("a")}, [outer, inner, unwatched]),
                         ({"cgroup": tree.label("a/in")}, [inner, unwatched]),
                         ({"cgroup": tree.label("b")}, [other]))
    assert paths_in(after) == {"a", "a/in", "b", "idle"}
    assert after.value(SWITCHES, cgroup=tree.label("idle")) == 0
    assert after.value(MODE, mode=mode) == 1


@needs_two_cpus
@in_both_modes
def test_a_task_that_never_leaves_its_cpu_is_counted_in_each_window(pmu, tree, mode):
    worker = Worker(tree, "spinner")
    os.sched_setaffinity(worker.pid, CPUS[-1:])
    try:
        os.sched_setscheduler(worker.pid, os.SCHED_FIFO, os.sched_param(1))
    except PermissionError:
        pytest.skip("needs the privilege to run a real-time task")
    exporter = serve(pmu.under("taskset", "-c", str(CPUS[0])), settings(f"{tree.name}/*", mode=mode))

    def spin():
        worker.begin("spin")
        exporter.scrape_until(lambda scrape: scrape.value(FAULT_RATE) > 0 and scrape.value(SWITCH_RATE) == 0,
                              "a window with page faults and no context switch")
        worker.process.send_signal(signal.SIGALRM)
        worker.finish()

    check_counts(exporter, spin, ({}, [worker]))


@in_both_modes
def test_an_idle_cgroup_has_zero_rates_and_no_ratios(pmu, tree, mode):
    tree.make("idle")
    config = settings(f"{tree.name}/*", mode=mode, groups=["scheduler", "faults_per_switch"])
    config["metrics"] = [{"name": "faults_per_switch", "expr": "faults / cs"}]
    report = pmu.once(config=config)
    assert report.value(SWITCH_RATE, cgroup=tree.label("idle")) == 0
    assert not report.find("faults_per_switch", cgroup=tree.label("idle"))
    assert report.find("faults_per_switch")


@needs_two_cpus
@in_both_modes
def test_nothing_is_counted_on_an_excluded_cpu(pmu, tree, mode):
    included, excluded = Worker(tree, "included"), Worker(tree, "excluded")
    os.sched_setaffinity(included.pid, CPUS[:1])
    os.sched_setaffinity(excluded.pid, CPUS[-1:])
    exporter = serve(pmu, settings(f"{tree.name}/*", mode=mode) | {"exclude_cpus": str(CPUS[-1])})
    whole_window(exporter)
    excluded.work()
    scrape = check_one_worker(exporter, tree, included, "included")
    assert scrape.value(FAULTS, cgroup=tree.label("excluded")) == 0


@in_both_modes
def test_cgroups_come_and_go_within_two_windows(pmu, tree, mode):
    exporter = serve(pmu, settings(f"{tree.name}/*/job", mode=mode))
    assert paths_in(whole_window(exporter)) == set()
    tree.make("a/job", "b/job")
    assert paths_in(whole_window(exporter)) == {"a/job", "b/job"}
    tree.remove("a", "b/job")
    again = Worker(tree, "b/job")
    scrape = check_one_worker(exporter, tree, again, "b/job")
    assert paths_in(scrape) == {"b/job"}
    assert tree.label("a/job") not in scrape.text


def test_past_the_limit_the_oldest_stay(pmu, tree):
    tree.make("z", "y", "x")
    exporter = serve(pmu, settings(f"{tree.name}/*", limit=2))
    tree.make("a")
    scrape = whole_window(exporter)
    assert (paths_in(scrape), scrape.value(WATCHED), scrape.value(OVER_LIMIT)) == ({"z", "y"}, 2, 2)
    tree.remove("z")
    assert paths_in(whole_window(exporter)) == {"y", "x"}


def test_kernel_mode_keeps_within_the_limit_on_descriptors(pmu, tree):
    tree.make(*map(str, range(300)))
    most = 400 + 16 * os.cpu_count()
    exporter = serve(pmu.under("prlimit", f"--nofile={most}"), settings(f"{tree.name}/*", mode="kernel"))
    scrape = whole_window(exporter)
    assert 0 < scrape.value(WATCHED) == len(paths_in(scrape)) < 300
    assert scrape.value(WATCHED) + scrape.value(OVER_LIMIT) == 300


def test_containers_are_named_from_the_kubelets_links(pmu, tree, tmp_path):
    old, new, sandbox = "1a" * 32, "2b" * 32, "3c" * 32
    pod = "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod12_34.slice"
    workers = [Worker(tree, f"{pod}/cri-containerd-{old}.scope"), Worker(tree, f"{pod}/crio-{new}.scope/container")]
    tree.make(f"{pod}/crio-conmon-{new}.scope", f"kubepods/pod56-78/{sandbox}")
    logs = tmp_path / "containers"
    logs.mkdir()
    exporter = serve(pmu, settings("kubernetes"), f"--path.container-logs={logs}")
    assert whole_window(exporter).find(SWITCH_RATE, cgroup=tree.label(f"{pod}/cri-containerd-{old}.scope"))

    for container in (old, new):
        (logs / f"web-0_shop_app-{container}.log").symlink_to("/var/log/pods/shop_web-0_12-34/app/0.log")
    names = {"namespace": "shop", "pod": "web-0", "container": "app"}
    scrape = check_counts(exporter, lambda: [worker.work() for worker in workers], (names, workers))
    assert [sample.labels for sample in scrape.find(SWITCH_RATE, pod="web-0")] == [names]
    unnamed = [sample.labels["cgroup"] for sample in scrape.find(SWITCH_RATE) if tree.name in str(sample.labels)]
    assert unnamed == [tree.label(f"kubepods/pod56-78/{sandbox}")]
    check_metrics(scrape.text)


def test_slurm_jobs_are_named(pmu, tree):
    scope = "system.slice/node1_slurmstepd.scope"
    tree.make(f"{scope}/system", f"{scope}/job_900000001/step_batch", "slurm/uid_1000/job_900000002/step_0")
    worker = Worker(tree, f"{scope}/sEKNKTV3WPV500/step_0/user/task_0")
    exporter = serve(pmu, settings("slurm"))
    scrape = check_counts(exporter, worker.work, ({"slurm_job": "sEKNKTV3WPV500"}, [worker]))
    jobs = {sample.labels["slurm_job"] for sample in scrape.find(SWITCH_RATE)}
    assert jobs >= {"900000001", "900000002", "sEKNKTV3WPV500"}
    assert "system" not in jobs


def test_any_byte_in_a_name_stays_text(pmu, tree):
    readable = {'a"} 1 #', "back\\x2dslash", "<b>é{}"}
    tree.make(*readable, os.fsdecode(b"\xfe"), os.fsdecode(b"\xff"), "\x1b[2J\r")
    config = settings(f"{tree.name}/*")
    scrape = whole_window(serve(pmu, config))
    check_metrics(scrape.text)
    assert paths_in(scrape) > readable
    assert len(paths_in(scrape)) == 6
    in_json = {row["labels"]["cgroup"] for row in pmu.once(config=config).find(SWITCH_RATE)}
    assert in_json == set(map(tree.label, paths_in(scrape)))
    assert "\x1b[2J" not in pmu.run("once", "--interval=100ms", config=config).stdout


@needs_bpf
def test_a_thousand_cgroups_cost_no_descriptors_and_little_memory(pmu, tree):
    worker = Worker(tree, "busy")
    exporter = serve(pmu, settings(f"{tree.name}/*"))
    first = whole_window(exporter)
    descriptors, resident = lasting_descriptors(exporter), exporter.resident_bytes()

    def work_while_the_maps_grow():
        worker.begin(5000)
        tree.make(*map(str, range(999)))
        worker.finish()

    scrape = check_counts(exporter, work_while_the_maps_grow, ({"cgroup": tree.label("busy")}, [worker]))
    assert len(paths_in(scrape)) == 1000
    assert lasting_descriptors(exporter) == descriptors
    if not is_sanitized(exporter):
        assert exporter.resident_bytes() - resident < 16e6
    charged = sum(int(re.search(r"memlock:\s*(\d+)", text)[1])
                  for text in descriptor_details(exporter) if "map_type:" in text)
    assert first.value(MAP_BYTES) < scrape.value(MAP_BYTES) == pytest.approx(charged, rel=0.3)


def is_sanitized(exporter):
    """Sanitizers hold on to freed memory."""
    return re.search(rb"__[at]san_init", Path(f"/proc/{exporter.pid}/exe").read_bytes())


@pytest.mark.parametrize(("mode", "batch"), [pytest.param("bpf", 1000, marks=needs_bpf), ("kernel", 10)])
def test_making_and_removing_cgroups_leaks_nothing(pmu, tree, mode, batch):
    exporter = serve(pmu, settings(f"{tree.name}/**", mode=mode, limit=batch + 1))

    def churn(round_number):
        names = [f"{round_number}-{number}" for number in range(batch)]
        tree.make(*names)
        exporter.scrape_until(lambda scrape: len(scrape.find(SWITCH_RATE)) == batch + 1, "the new cgroups")
        tree.remove(*names)
        scrape = exporter.scrape_until(lambda scrape: len(scrape.find(SWITCH_RATE)) == 1, "the cgroups to go")
        watches = "".join(descriptor_details(exporter)).count("inotify wd:")
        return lasting_descriptors(exporter), watches, [sample.value for sample in scrape.find(MAP_BYTES)]

    held = churn(0)
    churn(1)
    resident = exporter.resident_bytes()
    for round_number in range(2, 10):
        assert churn(round_number) == held
    if not is_sanitized(exporter):
        assert exporter.resident_bytes() - resident < 2e6
    if (statistics := tree.folder / "cgroup.stat").exists():
        wait_until(lambda: "nr_dying_descendants 0\n" in statistics.read_text(), "the kernel to free the cgroups")


@needs_bpf
def test_a_pause_keeps_the_totals_and_leaks_no_descriptor(pmu, tree, tmp_path):
    """Software events go on counting. That hardware counters are freed takes a guest to see."""
    worker = Worker(tree, "busy")
    pauses = tmp_path / "pause"
    pauses.mkdir()
    exporter = serve(pmu, settings(f"{tree.name}/*"), f"--path.pause-dir={pauses}")
    whole_window(exporter)
    descriptors = lasting_descriptors(exporter)

    def work_around_a_pause():
        for change, paused in ((Path.touch, 1), (Path.unlink, 0)):
            worker.work()
            whole_window(exporter)
            change(pauses / "request")
            exporter.scrape_until(lambda scrape: scrape.value("pmu_exporter_paused") == paused, "the pause to change")
            whole_window(exporter)
        worker.work()

    check_counts(exporter, work_around_a_pause, ({}, [worker]))
    assert lasting_descriptors(exporter) == descriptors


def as_nobody(program, *capabilities):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
        pytest.skip("this kernel ignores CAP_PERFMON")
    if not all(map(has_capability, capabilities)):
        pytest.skip(f"needs the capabilities {capabilities}")
    kept = ",".join(f"+{name}" for name in capabilities)
    return program.under("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", f"--inh-caps={kept}",
                         f"--ambient-caps={kept}")


@needs_root
def test_two_capabilities_are_enough_for_bpf(public_pmu, tree):
    worker = Worker(tree, "busy")
    exporter = serve(as_nobody(public_pmu, "perfmon", "bpf"), settings(f"{tree.name}/*"))
    assert check_one_worker(exporter, tree, worker, "busy").find(MODE, mode="bpf")


@needs_root
def test_without_cap_bpf_the_kernel_counts_unless_bpf_is_demanded(public_pmu, tree):
    worker = Worker(tree, "busy")
    nobody = as_nobody(public_pmu, "perfmon")
    config = settings(f"{tree.name}/*")
    assert check_one_worker(serve(nobody, config), tree, worker, "busy").find(MODE, mode="kernel", reason="permission")
    assert "CAP_BPF" in nobody.run("explain", config=config).stdout

    report = nobody.once(config=settings(f"{tree.name}/*", mode="bpf"))
    assert report.reasons(SWITCH_RATE) == {"permission"}
    assert report.find("pmu_context_switches_per_second")


@needs_capability("sys_admin")
@in_both_modes
def test_from_a_cgroup_namespace_with_the_hosts_tree_elsewhere(pmu, tree, mode, tmp_path):
    worker = Worker(tree, "busy")
    host = tmp_path / "host"
    host.mkdir()
    mount = 'mount --rbind -o ro /sys/fs/cgroup "$0" && mount -t tmpfs none /sys/fs/cgroup && exec "$@"'
    contained = pmu.under(*tree.enter("exporter"), "unshare", "--cgroup", "--mount", "sh", "-c", mount, str(host))
    exporter = serve(contained, settings(f"{tree.name}/busy", mode=mode), f"--path.cgroupfs={host}")
    check_one_worker(exporter, tree, worker, "busy")
    exporter.stop()


def test_without_a_hierarchy_only_cgroup_metrics_are_lost(pmu, tmp_path):
    report = pmu.on("skylakex-2s", threads=1).once(f"--path.cgroupfs={tmp_path}", config=settings("*"))
    assert report.find("pmu_context_switches_per_second")
    assert "--path.cgroupfs" in report.absent(SWITCH_RATE)[0]["detail"]


def test_a_kernel_that_refuses_cgroup_events_gives_a_reason(pmu, tmp_path):
    (tmp_path / "cgroup.controllers").touch()
    config = {"groups": ["core"], "cgroups": {"match": ["*"], "groups": ["core", "dram"]}}
    report = pmu.on("skylakex-2s", threads=1).once(f"--path.cgroupfs={tmp_path}", config=config)
    assert report.find("pmu_instructions_per_cycle")
    assert "Cannot count cgroups" in report.absent("pmu_cgroup_instructions_per_cycle")[0]["detail"]
    assert report.reasons("pmu_cgroup_dram_read_bytes_per_second") == {"host_only"}
