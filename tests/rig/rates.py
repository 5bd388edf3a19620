"""What each event truly counts on a simulated machine. Run as a program under the shim, it answers for `Rates`."""

from __future__ import annotations

import ctypes
import json
import subprocess
import sys
from collections.abc import Collection
from dataclasses import dataclass

import rig


@dataclass(frozen=True)
class Event:
    pmu: str  # A kind, such as uncore_imc, or one of its boxes.
    config: int
    config1: int = 0
    kernel_only: bool = False


class Rates:
    """A context manager, as the shim runs in a process of its own."""

    def __init__(self, machine: rig.Machine) -> None:
        self.machine = machine
        self.tsc_hertz: float = machine.spec["tsc_hz"]
        self._known: dict[Event, list[tuple[int, int]]] = {}
        self._shim = subprocess.Popen([sys.executable, "-B", __file__], env=rig.environment(machine), text=True,
                                      stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def __enter__(self) -> Rates:
        return self

    def __exit__(self, *_: object) -> None:
        self._shim.communicate()

    def boxes(self, name: str) -> list[rig.Pmu]:
        return [pmu for pmu in self.machine.pmus if name in (pmu.name, pmu.spec["name"])]

    def each(self, event: Event, cpus: Collection[int] | None = None) -> list[int]:
        """The rate of every counter that counts it: one for each box and CPU that it is read on."""
        if event not in self._known:
            self._known[event] = self._ask(event)
        return [rate for cpu, rate in self._known[event] if cpus is None or cpu in cpus]

    def _ask(self, event: Event) -> list[tuple[int, int]]:
        targets = [(box.type, cpu) for box in self.boxes(event.pmu) for cpu in set(box.host.values())]
        assert self._shim.stdin and self._shim.stdout
        questions = [(kind, event.config, event.config1, cpu, event.kernel_only) for kind, cpu in targets]
        print(json.dumps(questions), file=self._shim.stdin, flush=True)
        rates = json.loads(self._shim.stdout.readline())
        if not rates or min(rates) < 0:
            raise rig.RigError(f"{self.machine.path.stem} cannot count {event}")
        return [(cpu, rate) for (_, cpu), rate in zip(targets, rates)]


def answer() -> None:
    true_rate = ctypes.CDLL(None).sim_true_rate
    true_rate.argtypes = (ctypes.c_uint, ctypes.c_uint64, ctypes.c_uint64, ctypes.c_int, ctypes.c_bool)
    true_rate.restype = ctypes.c_longlong
    for line in sys.stdin:
        print(json.dumps([true_rate(*question) for question in json.loads(line)]), flush=True)


if __name__ == "__main__":
    answer()
