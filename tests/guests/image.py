"""Packs what `run` has built and fetched into a guest's initramfs."""

import re
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent


def dependencies(program: Path) -> list[str]:
    """The names of its shared libraries, and the path of its loader."""
    headers = subprocess.check_output(["readelf", "--dynamic", "--program-headers", program], text=True)
    return re.findall(r"(?:Shared library: \[|program interpreter: )(.+)\]", headers)


def copy_libraries(program: Path, sysroot: Path, root: Path) -> None:
    for dependency in dependencies(program):
        target = root / (dependency.lstrip("/") if "/" in dependency else f"lib/{dependency}")
        if not target.exists():
            source = next(path for folder in ("lib", "usr/lib") for path in sysroot.glob(f"{folder}/*/{target.name}"))
            target.parent.mkdir(exist_ok=True)
            shutil.copy(source, target)
            copy_libraries(source, sysroot, root)


def pack(sysroot: Path, exporter: Path, loop: Path, tables: str, scratch: Path) -> Path:
    """`tables` is the folder of the vendor tables for this architecture, or for one of its models."""
    root = scratch / "root"
    for name in ("bin", "dev", "lib", "opt", "proc", "sys", "tmp"):
        (root / name).mkdir(parents=True)
    shutil.copy(HERE / "init", root)
    shutil.copy(next(path for path in (sysroot / "bin/busybox", sysroot / "usr/bin/busybox") if path.exists()),
                root / "bin")
    (root / "bin/sh").symlink_to("busybox")
    for program in (exporter, loop, sysroot / "usr/bin/perf"):
        shutil.copy(program, root / "opt")
        copy_libraries(program, sysroot, root)
    tables_path = Path("share/pmu-exporter/arch", tables)
    shutil.copytree(exporter.parent / tables_path, root / "opt" / tables_path)
    if "/" in tables:
        shutil.copy(exporter.parent / tables_path.parent / "mapfile.csv", root / "opt" / tables_path.parent)

    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    archive = scratch / "initramfs.cpio"
    subprocess.run(["cpio", "--create", "--quiet", "--format=newc", "--owner=0:0", "-O", archive],
                   cwd=root, input=names, text=True, check=True)
    return archive
