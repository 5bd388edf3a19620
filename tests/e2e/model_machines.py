"""A small simulated machine for each CPU model that we or the tables know, adapted from the rig's nearest one."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rig

from harness import BINARY, MACHINES
from portable_page import matches

Json = dict[str, Any]

TABLES = BINARY.parent / "share/pmu-exporter/arch"
# Linux 6.12 has events for Granite Rapids, but no metrics.
WITH_VENDOR_METRICS = [machine for machine in MACHINES if machine != "graniterapids-2s"]

INTEL_MODELS = {
    "alderlake": 0x97, "alderlaken": 0xBE, "bonnell": 0x1C, "broadwell": 0x3D, "broadwellde": 0x56, "broadwellx": 0x4F,
    "cascadelakex": 0x55, "elkhartlake": 0x96, "emeraldrapids": 0xCF, "goldmont": 0x5C, "goldmontplus": 0x7A,
    "grandridge": 0xB6, "graniterapids": 0xAD, "haswell": 0x3C, "haswellx": 0x3F, "icelake": 0x7E, "icelakex": 0x6A,
    "ivybridge": 0x3A, "ivytown": 0x3E, "jaketown": 0x2D, "knightslanding": 0x57, "lunarlake": 0xBD, "meteorlake": 0xAA,
    "nehalemep": 0x1A, "nehalemex": 0x2E, "rocketlake": 0xA7, "sandybridge": 0x2A, "sapphirerapids": 0x8F,
    "sierraforest": 0xAF, "silvermont": 0x37, "skylake": 0x5E, "skylakex": 0x55, "snowridgex": 0x86, "tigerlake": 0x8C,
    "westmereep-dp": 0x2C, "westmereep-sp": 0x25, "westmereex": 0x2F, "unknown": 0xFE,
    "arrowlake": 0xC6, "pantherlake": 0xCC, "clearwaterforest": 0xDD,
}
AMD_MODELS = {
    "amdzen1": (23, 1), "amdzen2": (23, 0x31), "amdzen3": (25, 1), "amdzen4": (25, 0x11), "amdzen5": (26, 2),
    "amdzen6": (26, 0x50), "unknown-amd": (28, 1),
}
MORE_ARM_MODELS = {
    "unknown": 0x410fdff0, "cobalt": 0x6d0fd490, "later-n2": 0x410fd493, "arm/neoverse-n3": 0x410fd8e0,
    "arm/neoverse-v3": 0x410fd840,
}
POWER_VERSIONS = {"power8": "004d", "power9": "004e", "power10": "0080"}
S390_TYPES = {"cf_zec12": "2827", "cf_z13": "2964", "cf_z14": "3906", "cf_z15": "8561", "cf_z16": "3931"}

HYBRIDS = ("alderlake", "meteorlake", "lunarlake", "arrowlake", "pantherlake")
ATOMS = ("alderlaken", "clearwaterforest", "elkhartlake", "grandridge", "sierraforest", "snowridgex")
WITH_SLOTS_COUNTER = ("icelake*", "tigerlake", "rocketlake", "*rapids", "unknown")
# What each `sys` table of the Arm chips looks for in a PMU's identifier file.
ARM_CHIP_IDENTIFIERS = ("43401", "0x00000030", "ali_drw_pmu", "imx93", "imx95", "i.MX8MM", "i.MX8MN", "i.MX8MP",
                        "i.MX8MQ")
# Linux lists in sysfs the architected events that a core implements. The rig's Neoverse leaves these to its tables.
MORE_ARM_EVENTS = {"dtlb_walk": "event=0x34", "itlb_walk": "event=0x35", "ll_cache_miss_rd": "event=0x37"}


def description(machine: str) -> Json:
    spec: Json = json.loads(rig.find_machine(machine).read_text())
    return spec


def pmu_of(spec: Json, name: str) -> Json:
    return next(pmu for pmu in spec["pmus"] if pmu["name"] == name)


def save(spec: Json, folder: Path) -> Path:
    path = folder / "machine.json"
    path.write_text(json.dumps(spec))
    return path


def uncore(name: str, event_bits: str, events: Json | None = None) -> Json:
    return {"name": name, "driver": "uncore", "scope": "socket", "general": 4, "events": events or {},
            "format": {"event": f"config:{event_bits}", "umask": "config:8-15,32-55"}}


def cpu_id_of(spec: Json) -> str:
    """As the program makes it; empty on s390."""
    cpuinfo = spec["cpuinfo"]
    if "cpu family" in cpuinfo:
        return f"{cpuinfo['vendor_id']}-{cpuinfo['cpu family']}-{cpuinfo['model']:X}-{cpuinfo['stepping']:X}"
    if "revision" in cpuinfo:
        return "0x" + "".join(cpuinfo["revision"].rstrip(")").split()[-2:])
    return str(spec.get("cpu_files", {}).get("regs/identification/midr_el1", ""))


def intel(name: str) -> Json:
    nearest = "sapphirerapids-2s" if matches(name, WITH_SLOTS_COUNTER) else "skylakex-2s"
    spec = description("alderlake" if name in HYBRIDS else nearest)
    if name in ATOMS:
        atom = pmu_of(description("alderlake"), "cpu_atom")
        del atom["atom"]
        spec["pmus"][0] = atom | {"name": "cpu", "type": 4}
    spec["cpuinfo"] |= {"model": INTEL_MODELS[name], "stepping": 7 if name == "cascadelakex" else 4}
    spec["pmus"] = [pmu for pmu in spec["pmus"] if not pmu["name"].startswith("uncore_")]
    spec["pmus"] += [
        uncore("uncore_imc", "0-7"), uncore("uncore_upi", "0-7"), uncore("uncore_qpi", "0-7,21"),
        pmu_of(description("alderlake"), "uncore_imc_free_running"),
    ]
    return spec


def amd(name: str) -> Json:
    spec = description("amdzen4-2s")
    spec["cpuinfo"]["cpu family"], spec["cpuinfo"]["model"] = AMD_MODELS[name]
    pmu_of(spec, "amd_umc")["boxes"] = 1
    if name < "amdzen4":
        cpu = pmu_of(spec, "cpu")
        del cpu["events"]["ref-cycles"], cpu["rates"]["ref-cycles"]
        pmu_of(spec, "amd_df")["general"] = 4
    return spec


def arm(midr: str) -> Json:
    spec = description("neoverse-n2")
    spec["cpu_files"]["regs/identification/midr_el1"] = midr
    spec["pmus"][0]["events"] |= MORE_ARM_EVENTS
    return spec


def arm_with_every_chip() -> Json:
    spec = description("neoverse-n2")
    for number, identifier in enumerate(ARM_CHIP_IDENTIFIERS):
        spec["pmus"].append(uncore(f"chip{number}_pmu", "0-7"))
        spec.setdefault("files", {})[f"sys/devices/chip{number}_pmu/identifier"] = identifier
    return spec


def power(name: str) -> Json:
    spec = description("power9-2s")
    spec["cpuinfo"]["revision"] = f"2.2 (pvr {POWER_VERSIONS[name]} 1202)"
    for unit in ("01", "23"):
        events = [f"PM_MCS{unit}_128B_{way}_DISP_PORT{port}" for way in ("RD", "WR") for port in ("01", "23")]
        codes = {event: f"event={number:#x}" for number, event in enumerate(events)}
        spec["pmus"].append(uncore(f"nest_mcs{unit}_imc", "0-7", codes))
    return spec


def s390(name: str) -> Json:
    spec = description("power9-2s")
    spec["cpuinfo"] = {"vendor_id": "IBM/S390", "processor": "{cpu}"}
    spec["pmus"] = [{"name": "cpum_cf", "driver": "core", "general": 16, "format": {"event": "config:0-63"}}]
    version = "3.6" if name in ("cf_z15", "cf_z16") else "1.3"
    spec["files"] = {
        "proc/sysinfo": f"Manufacturer: IBM\nType: {S390_TYPES[name]}\nModel: 704 M03",
        "proc/service_levels": f"CPU-MF: Counter facility: version={version} authorization=002f",
    }
    return spec


def arm_models() -> Iterator[tuple[str, str]]:
    for name, number in MORE_ARM_MODELS.items():
        yield name, f"{number:#018x}"
    for line in (TABLES / "arm64/mapfile.csv").read_text().splitlines():
        if line.startswith("0x"):
            midr, _, folder, _ = line.split(",")
            yield folder, midr


def every_model() -> dict[str, Json]:
    """Descriptions by the model's folder, such as x86/skylakex."""
    specs = {f"x86/{name}": intel(name) for name in INTEL_MODELS}
    specs |= {f"x86/{name}": amd(name) for name in AMD_MODELS}
    specs |= {f"arm64/{name}": arm(midr) for name, midr in arm_models()}
    specs |= {f"powerpc/{name}": power(name) for name in POWER_VERSIONS}
    specs |= {f"s390/{name}": s390(name) for name in S390_TYPES}
    for spec in specs.values():
        spec["topology"] |= {"cores": 1} | ({"atom_cores": 1} if "atom_cores" in spec["topology"] else {})
        # AMD's links are counted only where they lead to another socket.
        spec["topology"]["sockets"] = 2 if spec["cpuinfo"].get("vendor_id") == "AuthenticAMD" else 1
    return specs
