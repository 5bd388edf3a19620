"""A real Prometheus on loopback, and promtool."""

import json
import subprocess
import urllib.parse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from harness.exposition import Sample
from harness.process import Server
from harness.waiting import wait_until

Json = dict[str, Any]


def promtool(*arguments: str | Path, stdin: str = "") -> str:
    """Its output. Any complaint fails the test."""
    done = subprocess.run(["promtool", *arguments], input=stdin, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_metrics(exposition: str) -> None:
    assert exposition, "an empty exposition would pass"
    promtool("check", "metrics", stdin=exposition)


class Prometheus(Server):
    """It finds its targets only after about 5 s, so give one server all the jobs that a test needs."""

    def __init__(self, folder: Path, jobs: Sequence[Server | Json], **config: Any) -> None:
        """A job is a server to scrape or a whole scrape_config. `config` adds top-level keys, such as rule_files."""
        self.jobs = [job if isinstance(job, dict) else self.job(f"pmu{number or ''}", job)
                     for number, job in enumerate(jobs)]
        defaults = {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}, "scrape_configs": self.jobs}
        (folder / "prometheus.yml").write_text(yaml.safe_dump(defaults | config))
        command = ["prometheus", f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data",
                   "--web.listen-address=127.0.0.1:0"]
        super().__init__(command, folder / "prometheus.log")

    @staticmethod
    def job(name: str, target: Server, **settings: Any) -> Json:
        """A scrape_config, with settings such as scheme, tls_config and basic_auth."""
        return {"job_name": name, "static_configs": [{"targets": [target.address]}], **settings}

    def wait_until_ready(self) -> None:
        self.address = self.wait_for_log(r'msg="Listening on".* address=(\S+:\d+)\s')[1]
        wait_until(lambda: self.get("/-/ready").status == 200, "Prometheus to be ready")

    def api(self, endpoint: str, **parameters: str) -> Any:
        response = self.get(f"/api/v1/{endpoint}?{urllib.parse.urlencode(parameters)}")
        assert response.status == 200, f"{parameters}: {response.text}"
        return json.loads(response.body)["data"]

    def query(self, expression: str) -> list[Sample]:
        """An instant vector."""
        return [Sample(row["metric"].pop("__name__", ""), row["metric"], float(row["value"][1]))
                for row in self.api("query", query=expression)["result"]]

    def wait_for(self, expression: str) -> list[Sample]:
        """The first result that is not empty."""
        return wait_until(lambda: self.query(expression), expression)

    def scraped_targets(self) -> dict[str, Json]:
        """Each job's target once it has been tried, with its `health` (up or down) and `lastError`."""
        def tried() -> dict[str, Json] | None:
            targets = self.api("targets")["activeTargets"]
            by_job = {target["scrapePool"]: target for target in targets if target["health"] != "unknown"}
            return by_job if len(by_job) == len(self.jobs) else None

        return wait_until(tried, "a scrape of every target")
