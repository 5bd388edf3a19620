"""A server that a test starts, watches through its log, and stops."""

import re
import signal
import subprocess
import urllib.error
import urllib.request
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from email.message import Message
from pathlib import Path

from harness.waiting import PATIENCE_SECONDS, wait_until


@dataclass(frozen=True)
class Response:
    status: int
    headers: Message
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()


class Server:
    address: str  # HOST:PORT

    def __init__(self, command: Sequence[str], log_path: Path, env: Mapping[str, str] | None = None,
                 stderr: int | None = None) -> None:
        self.log_path = log_path
        with log_path.open("wb") as log:
            self.process = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=log,
                                            stderr=stderr or log)
        self.pid = self.process.pid

    @property
    def port(self) -> int:
        return int(self.address.rpartition(":")[2])

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def wait_for_log(self, pattern: str) -> re.Match[str]:
        def search() -> re.Match[str] | None:
            status = self.process.poll()
            match = re.search(pattern, self.log())
            assert match or status is None, f"exit {status} before it logged {pattern!r}:\n{self.log()}"
            return match

        return wait_until(search, f"{pattern!r} in the log")

    def get(self, path: str, headers: Mapping[str, str] | None = None) -> Response:
        """A plain HTTP request, never through a proxy. Every status is an answer."""
        request = urllib.request.Request(f"http://{self.address}{path}", headers=dict(headers or {}))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            response = opener.open(request, timeout=PATIENCE_SECONDS)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return Response(response.status, response.headers, response.read())

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """The exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()
