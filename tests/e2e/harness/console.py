"""A guest that runs shell scripts: each line to its serial port is one in base64, and the answer ends in a status."""

import base64
import os
import re
import select
import subprocess
from collections.abc import Sequence
from pathlib import Path

PATIENCE_SECONDS = 900  # Of silence. Emulation is slow, and the host may be busy.


class Console:
    def __init__(self, emulator: Sequence[str | Path]) -> None:
        self.process = subprocess.Popen(emulator, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()

    def read_answer(self) -> tuple[str, int]:
        """What the console prints up to the next status, and that status. Booting ends with one too."""
        assert self.process.stdout
        received = b""
        while not (end := re.search(rb"@@status (\d+)\r?\n", received[-100:])):
            ready = select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0]
            chunk = os.read(self.process.stdout.fileno(), 1 << 16) if ready else b""
            assert chunk, f"the guest hangs or has ended:\n{received[-4000:].decode(errors='replace')}"
            received += chunk
        return received.decode(errors="replace"), int(end[1])

    def run(self, script: str) -> str:
        """The standard output of a script for `sh -e`, which must succeed."""
        assert self.process.stdin
        self.process.stdin.write(base64.b64encode(script.encode()) + b"\n")
        self.process.stdin.flush()
        answer, status = self.read_answer()
        assert status == 0, f"{script}\n{answer[-4000:]}"
        return answer.partition("@@stderr")[0]
