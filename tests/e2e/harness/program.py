"""Runs the real binary, on this machine or on a simulated one."""

from __future__ import annotations

import dataclasses
import json
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import rig
import yaml

from harness.exposition import Scrape
from harness.process import Server
from harness.waiting import wait_until

REPOSITORY = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("PMU_EXPORTER", REPOSITORY / "build/pmu-exporter")).resolve()
MACHINES = sorted(path.stem for path in rig.HERE.glob("machines/*.json"))
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|: runtime error: ")

Json = dict[str, Any]
Config = Json | str | bytes | Path  # Settings, the content of a file, or a file.


class Report:
    """What `once --format=json` printed. Its look-ups take a metric's name or its series, and any of the labels."""

    def __init__(self, text: str) -> None:
        self.json: Json = json.loads(text)
        self.window_seconds: float = self.json["window_seconds"]
        self.metrics: list[Json] = self.json["metrics"]
        self.unavailable: list[Json] = self.json["unavailable"]

    def find(self, metric: str, /, **labels: str) -> list[Json]:
        return _matching(self.metrics, metric, labels)

    def row(self, metric: str, /, **labels: str) -> Json:
        """The only row that matches."""
        found = self.find(metric, **labels)
        assert len(found) == 1, f"{len(found)} rows of {metric} have {labels}; absent: {self.absent(metric)}"
        return found[0]

    def value(self, metric: str, /, **labels: str) -> float:
        return float(self.row(metric, **labels)["value"])

    def absent(self, metric: str, /, **labels: str) -> list[Json]:
        return _matching(self.unavailable, metric, labels)

    def reasons(self, metric: str, /, **labels: str) -> set[str]:
        return {row["reason"] for row in self.absent(metric, **labels)}


def _matching(rows: list[Json], metric: str, labels: dict[str, str]) -> list[Json]:
    return [row for row in rows
            if metric in (row["name"], row.get("series")) and labels.items() <= row["labels"].items()]


class Exporter(Server):
    """A running `pmu-exporter serve`."""

    config_path: Path | None = None

    def scrape(self) -> Scrape:
        response = self.get("/metrics")
        assert response.status == 200, response.text
        return Scrape(response.text)

    def scrape_until(self, condition: Callable[[Scrape], object], what: str = "a scrape to change") -> Scrape:
        """The first scrape that meets the condition."""
        return wait_until(lambda: scrape if condition(scrape := self.scrape()) else None, what)

    def wait_for(self, series: str, /, **labels: str) -> Scrape:
        return self.scrape_until(lambda scrape: scrape.find(series, **labels), f"{series} {labels}")

    def next_window(self) -> Scrape:
        """A window that ended after this call began. Call it twice for one that also started after."""
        series = "pmu_window_end_timestamp_seconds"
        before = self.scrape().find(series)
        return self.scrape_until(lambda scrape: scrape.find(series) not in ([], before), "the next window")

    def wait_until_ready(self) -> None:
        wait_until(lambda: self.get("/-/ready").status == 200, "/-/ready")

    def reload(self) -> None:
        self.process.send_signal(signal.SIGHUP)

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    def resident_bytes(self) -> int:
        return int(Path(f"/proc/{self.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@dataclasses.dataclass(frozen=True)
class Program:
    """A way to start the binary. `on`, `with_env` and `under` derive others."""

    folder: Path
    binary: Path = BINARY
    env: Mapping[str, str] = dataclasses.field(default_factory=lambda: dict(os.environ))
    flags: tuple[str, ...] = ()
    wrapper: tuple[str, ...] = ()
    started: list[Exporter] = dataclasses.field(default_factory=list)  # Shared with the derived ones.

    def on(self, machine: str | Path, private_tree: bool = False, **options: Any) -> Program:
        """On a simulated machine, with rig.Options. A test may change a private tree, at `sysfs` and `procfs`."""
        root = Path(tempfile.mkdtemp(prefix="machine-", dir=self.folder)) if private_tree else None
        simulated = rig.environment(rig.Machine(str(machine), rig.Options(**options)), root)
        env = {**self.env, **dict(simulated.items() - os.environ.items())}
        flags = (f"--path.sysfs={env['SIM_SYSFS']}", f"--path.procfs={env['SIM_PROCFS']}")
        return dataclasses.replace(self, env=env, flags=flags)

    def with_env(self, **variables: str | int | Path) -> Program:
        """Such as the simulator's SIM_LOG, SIM_CLOCK and SIM_BURSTY."""
        return dataclasses.replace(self, env={**self.env, **{key: str(value) for key, value in variables.items()}})

    def under(self, *wrapper: str) -> Program:
        """Through a command that ends by executing the binary, such as prlimit or setpriv."""
        return dataclasses.replace(self, wrapper=self.wrapper + wrapper)

    @property
    def sysfs(self) -> Path:
        return Path(self.env["SIM_SYSFS"])

    @property
    def procfs(self) -> Path:
        return Path(self.env["SIM_PROCFS"])

    def run(self, *arguments: str | Path, config: Config | None = None,
            status: int | None = 0) -> subprocess.CompletedProcess[str]:
        """Runs to the end. Any other exit status fails the test; with None, any status but a crash will do."""
        command = self._command(arguments, self._config_file(config))
        done = subprocess.run(command, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              timeout=300)
        assert not SANITIZER_REPORT.search(done.stderr), done.stderr
        as_expected = done.returncode >= 0 if status is None else done.returncode == status
        assert as_expected, f"exit {done.returncode} from {' '.join(command)}:\n{done.stderr}"
        return done

    def once(self, *arguments: str | Path, config: Config | None = None, interval: str | None = "100ms",
             status: int | None = 0) -> Report:
        arguments = (*_interval_flag(interval, arguments, config), *arguments)
        return Report(self.run("once", "--format=json", *arguments, config=config, status=status).stdout)

    def serve(self, *arguments: str | Path, config: Config | None = None, interval: str | None = "200ms",
              stderr: int | None = None) -> Exporter:
        """Returns once it listens, on a free port of loopback. The first window may not have ended yet.

        With a descriptor for `stderr` it returns at once, and the test has to read the address from there.
        """
        arguments = (*_interval_flag(interval, arguments, config), *arguments)
        if not _has_flag(arguments, "--web.listen-address"):
            arguments += ("--web.listen-address=127.0.0.1:0",)
        config_path = self._config_file(config)
        log_path = self.folder / f"exporter-{len(self.started)}.log"
        exporter = Exporter(self._command(("serve", *arguments), config_path), log_path, self.env, stderr)
        self.started.append(exporter)
        exporter.config_path = config_path
        if stderr is None:
            exporter.address = exporter.wait_for_log(r"(?i)listening on (?:https?://)?(\S+:\d+)\D")[1]
        return exporter

    def stop_all(self) -> None:
        """Every server must end cleanly, but for one that the test has stopped or waited for itself."""
        statuses = [each.stop() if each.process.returncode is None else 0 for each in self.started]
        for exporter, status in zip(self.started, statuses):
            log = exporter.log()
            print(log[-10_000:])  # pytest shows it only after a failure.
            assert status == 0 and not SANITIZER_REPORT.search(log), f"exit {status}:\n{log[-10_000:]}"

    def _command(self, arguments: Sequence[str | Path], config_path: Path | None) -> list[str]:
        words = list(map(str, arguments))
        end = words.index("--") if "--" in words else len(words)
        added = [*self.flags, *([f"--config.file={config_path}"] if config_path else [])]
        return [*self.wrapper, str(self.binary), *words[:end], *added, *words[end:]]

    def _config_file(self, config: Config | None) -> Path | None:
        if config is None or isinstance(config, Path):
            return config
        content = yaml.safe_dump(config, sort_keys=False) if isinstance(config, dict) else config
        path = Path(tempfile.mkdtemp(prefix="config-", dir=self.folder)) / "pmu-exporter.yaml"
        path.parent.chmod(0o755)  # The program may run as another user.
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path


def _has_flag(arguments: Sequence[str | Path], flag: str) -> bool:
    return any(str(argument).partition("=")[0] == flag for argument in arguments)


def _interval_flag(interval: str | None, arguments: Sequence[str | Path], config: Config | None) -> list[str]:
    """A short window, unless the test has chosen one, which the flag would override."""
    content = config.read_bytes() if isinstance(config, Path) and config.is_file() else config
    if interval is None or _has_flag(arguments, "--interval") or "interval" in str(content):
        return []
    return [f"--interval={interval}"]
