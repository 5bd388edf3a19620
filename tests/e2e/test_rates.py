"""What a real Prometheus makes of a constant counter, asked live, while the exporter is reloaded and paused."""

import itertools
import json
import os
import sys
import time

from pytest import approx

from harness import REPOSITORY, Prometheus, can_count_cpus

sys.path.insert(0, str(REPOSITORY / "config/grafana/source"))
from queries import Queries  # noqa: E402

RANGE_SECONDS = 25
LIVE_SECONDS = 5
JOBS_FOR_EACH = 6


class Target:
    """An exporter that Prometheus scrapes every second. Its reloads change both the core's and the software group."""

    def __init__(self, name, program, interval, folder):
        self.name = name
        self.interval = interval
        self.pause = folder / f"pause-{name}/job"
        self.pause.parent.mkdir()
        self.exporter = program.serve("--path.pause-dir", self.pause.parent, config=self.config([]))
        self.first_scrape = self.exporter.wait_for("pmu_page_faults_total")
        self.job_names = [f"{name}-{number}" for number in range(JOBS_FOR_EACH)]

    def config(self, more_events):
        return json.dumps({"groups": ["core", "scheduler"], "scope": "system", "interval": f"{self.interval}s",
                           "events": ["cpu-clock", *more_events]})

    def disturb(self, step):
        if step % 5 == 0:
            self.exporter.reload()
        elif step % 5 == 1:
            self.exporter.config_path.write_text(self.config(["minor-faults", "branches"] if step % 2 else []))
        elif step % 10 == 3:
            self.pause.touch()
        elif step % 10 == 8:
            self.pause.unlink()

    def job_clear_of_window_ends(self, server):
        """Each job has its own phase. One that meets a window's end sees either window, whatever the exporter does."""
        def clearance(job):
            [scraped_at] = server.wait_for(f'timestamp(up{{job="{job}"}})')
            phase = (scraped_at.value - self.first_scrape.value("pmu_window_end_timestamp_seconds")) % self.interval
            return min(phase, self.interval - phase)

        return max(self.job_names, key=clearance)


def test_rates_stay_within_two_percent_through_reloads_and_pauses(pmu, prometheus, tmp_path):
    simulated = pmu.on("skylakex-2s", sockets=1, cores=1)
    intervals = {"one": 1, "four": 0.25, "two-thirds": 1.5}
    targets = [Target(name, simulated, interval, tmp_path) for name, interval in intervals.items()]
    targets += [Target("real", pmu, 1, tmp_path)] if can_count_cpus() else []
    server = prometheus(*(Prometheus.job(job, target.exporter) for target in targets for job in target.job_names))

    expected = {}
    for target in targets:
        matcher = f'job="{target.job_clear_of_window_ends(server)}"'
        span = f"[{RANGE_SECONDS}s]"
        if target.name == "real":
            cpus = os.sysconf("SC_NPROCESSORS_ONLN")
            expected[f'rate(pmu_event_total{{{matcher}, event="cpu-clock"}}{span})'] = cpus
            continue
        faults = target.first_scrape.value("pmu_page_faults_per_second")
        if target.interval <= 1:
            expected[f"rate(pmu_page_faults_total{{{matcher}}}{span})"] = faults
        for shipped in (Queries(matcher), Queries(matcher).over_whole_range()):
            query = shipped.rate("page_faults").replace("[$__range]", span).replace("[$__rate_interval]", span)
            expected[query] = faults

    full_at = time.monotonic() + RANGE_SECONDS
    answers = 0
    for step in itertools.takewhile(lambda _: time.monotonic() < full_at + LIVE_SECONDS, itertools.count()):
        for target in targets:
            target.disturb(step)
        time.sleep(0.7)
        if time.monotonic() > full_at:
            answered = {query: sample.value for query in expected for sample in server.query(query)}
            assert answered == approx(expected, rel=0.02)
            answers += 1
    assert answers > 0
    assert all(target.exporter.scrape().value("pmu_exporter_plans_total") > 8 for target in targets)
