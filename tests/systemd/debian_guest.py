"""A Debian guest under QEMU, with systemd and no hardware PMU. Nothing that it does reaches its disk image."""

import os
import subprocess
from pathlib import Path

from harness import wait_until
from harness.console import Console

SHIPPING = Path(os.environ["PMU_SHIPPING_DIR"])
# One plain CPU is the quickest to emulate on a busy host.
MACHINE = "-accel tcg -cpu Westmere -smp 1 -m 2048 -display none -monitor none -no-reboot"
PATIENCE_SECONDS = 400  # Emulation is slow, and the host may be busy.


class DebianGuest(Console):
    def __init__(self, payload: Path, scratch: Path, network: str = "none") -> None:
        """The guest sees the payload folder at /payload. `network` is a value for QEMU's -nic."""
        size = sum(path.stat().st_size for path in payload.rglob("*"))
        disk = scratch / "payload.img"
        subprocess.run(["mke2fs", "-q", "-t", "ext4", "-d", payload, disk, f"{size // 2**19 + 64}M"], check=True)
        system = SHIPPING / "guest"
        super().__init__([
            "qemu-system-x86_64", *MACHINE.split(),
            "-nic", network, "-serial", f"file:{scratch}/console.log", "-serial", "stdio",
            "-kernel", system / "kernel", "-initrd", system / "initrd",
            "-drive", f"file={system}/root.img,format=raw,if=virtio,snapshot=on",
            "-drive", f"file={disk},format=raw,if=virtio,readonly=on",
            "-append", "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off net.ifnames=0 "
                       "systemd.wants=console.service"])

    def succeeds(self, command: str) -> bool:
        return self.run(f"if {{ {command}; }} >&2; then echo yes; fi") != ""

    def wait_for(self, command: str) -> None:
        wait_until(lambda: self.succeeds(f"{command} || ! sleep 1"), command, PATIENCE_SECONDS)
