"""A QEMU guest that runs shell scripts, over its serial console."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Report, Scrape
from harness.console import Console

CPUS = 4
ENDLESS_LOOP = "loop 1000000000000 &"
ADDRESS = "127.0.0.1:10120"  # Inside the guest, which has no network card.

Json = dict[str, Any]


@dataclass(frozen=True)
class Architecture:
    emulator: str
    console: str
    tables: str
    full_group: str = ""  # Needs every counter of the PMU, in perf's syntax.
    many_events: tuple[str, ...] = ()  # More than fit at once. QEMU schedules them, though it counts none of them.
    cpus: str = str(CPUS)  # As QEMU's -smp takes them.
    kernel_parameters: str = "nmi_watchdog=0"


# Those whose PMU QEMU emulates. x86_machines.py makes the others.
ARCHITECTURES = {
    "arm64": Architecture("qemu-system-aarch64 -M virt,gic-version=3 -cpu neoverse-n1", "ttyAMA0", "arm64",
                          "{r11,r8,r8,r8,r8,r8,r8}", tuple(f"r{code:x}" for code in range(0x40, 0x4c))),
    "ppc64el": Architecture("qemu-system-ppc64 -M pseries,x-vof=on -cpu power9", "hvc0", "powerpc",
                            "{r1e054,r2c010,r30038,r4d018,r500fa,r600f4}",
                            ("r1e054", "r1001c", "r2c010", "r2d018", "r2c012", "r30038", "r4d018", "r4c010")),
}


@dataclass(frozen=True)
class PerfCount:
    value: float | None  # Scaled for multiplexing; None if it was never counted.
    share: float


class Guest(Console):
    """Its time is virtual, 2**shift ns for each instruction, so the host's load does not change what it counts.

    A test must allow for two quirks of QEMU 7.2, which perf meets too:
    - The CPUs take turns, and one that is always busy starves the others. An endless loop needs a guest of one CPU.
    - POWER's counters freeze 2**31 cycles (2.1 s) after they were last programmed, unless the groups rotate.
    x86/README.md has those of the x86 guest.
    """

    def __init__(self, architecture: Architecture, kernel: Path, initramfs: Path, shift: int = 0,
                 cpus: int | None = None) -> None:
        self.architecture = architecture
        options = (f"-accel tcg -icount shift={shift},sleep=off -smp {cpus or architecture.cpus} -m 1024 -nic none "
                   "-display none -vga none -monitor none -serial stdio -no-reboot")
        boot = f"console={architecture.console} loglevel=1 panic=-1 {architecture.kernel_parameters}"
        super().__init__([*shlex.split(architecture.emulator), *options.split(), "-kernel", kernel,
                          "-initrd", initramfs, "-append", boot])

    def configure(self, config: Json, file: str = "config.yaml") -> str:
        """Writes the settings, and returns the flag that names them. JSON is also YAML."""
        self.run(f"echo {shlex.quote(json.dumps(config))} > {file}")
        return f"--config.file={file}"

    def once(self, config: Json, command: str = "") -> Report:
        flag = self.configure(config)
        return Report(self.run(f"pmu-exporter once --format=json {flag} {command and '-- ' + command}"))

    def explain(self, config: Json) -> Json:
        explanation: Json = json.loads(self.run(f"pmu-exporter explain --format=json {self.configure(config)}"))
        return explanation

    def serve(self, config: Json) -> int:
        """Starts the exporter, waits for its first window, and returns its process id. It obeys files in pause/."""
        flag = self.configure(config, "service.yaml")  # Its own, or it would reload another command's.
        return int(self.run(f"""
            mkdir -p pause
            pmu-exporter serve {flag} --path.pause-dir=pause > exporter.log 2>&1 &
            echo $!
            for attempt in $(seq 100); do
                wget -qO /dev/null http://{ADDRESS}/-/ready && exit
                sleep 0.1
            done
            cat exporter.log
            exit 1
        """))

    def scrape(self) -> Scrape:
        return Scrape(self.run(f"wget -qO- http://{ADDRESS}/metrics"))

    def whole_window(self) -> Scrape:
        """A window that began after this call, and after any new plan that a change before it calls for."""
        return Scrape(self.run(f"""
            windows() {{
                wget -qO metrics http://{ADDRESS}/metrics
                sed -n 's/^pmu_exporter_windows_total //p' metrics
            }}
            last=$(($(windows) + 3))
            for attempt in $(seq 200); do
                sleep 0.1
                [ "$(windows)" -lt $last ] || exec cat metrics
            done
            cat exporter.log
            exit 1
        """))

    def pin(self, event: str) -> None:
        """Another process holds the event on every CPU from now on."""
        self.run(f"""
            rm -f pinned
            perf stat -a -e '{event}D' -- sh -c 'touch pinned; exec sleep 10000000' > /dev/null 2>&1 &
            for attempt in $(seq 100); do
                sleep 0.1
                [ ! -e pinned ] || exit 0
            done
            exit 1
        """)

    def perf_stat(self, events: str, command: str) -> list[PerfCount]:
        rows = self.run(f"perf stat -x ';' --log-fd 1 -e '{events}' -- {command}").splitlines()
        fields = [row.split(";") for row in rows if row.count(";") >= 4]
        assert fields and not any("not supported" in row for row in rows), rows
        return [PerfCount(None if value == "<not counted>" else float(value), float(percent) / 100)
                for value, _, _, _, percent, *_ in fields]
