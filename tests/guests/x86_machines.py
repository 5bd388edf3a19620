"""Turns a description of the simulator's into an x86 guest whose counters grow at the same rates."""

import shlex
from collections.abc import Collection, Iterator

import pytest
import rig
from guest import Architecture, Json
from model_machines import description, intel, pmu_of

# The models whose counters x86/emulated_pmu.c has, with the simulator's machine for those that have one.
RIG_MACHINES = {"sapphirerapids": "sapphirerapids-2s", "skylakex": "skylakex-2s", "amdzen4": "amdzen4-2s",
                "alderlake": "alderlake"}
# The others, with the two codes between which the driver moves an offcore event.
OFFCORE_CODES = {"icelakex": {"0x01bb": "0x01b7"}, "haswellx": {"0x01bb": "0x01b7"},
                 "sierraforest": {"0x02b7": "0x01b7"}}
MODELS = (*RIG_MACHINES, *OFFCORE_CODES)

TICKS_PER_SECOND = 250  # As in x86/kernel.config.
LONGEST_COMMAND_LINE = 1900  # The kernel cuts it at 2048, and Guest adds a little.


def on_models(models: Collection[str], quick: Collection[str] = ()) -> pytest.MarkDecorator:
    """Runs a test with each `model`, of which .ci/run takes the quick ones."""
    return pytest.mark.parametrize(
        "model", [pytest.param(model, marks=pytest.mark.quick if model in quick else ()) for model in models])


def describe(model: str) -> Json:
    if model in RIG_MACHINES:
        spec = description(RIG_MACHINES[model])
    else:
        spec = intel(model) | {"tables": f"x86/{model}"}
        spec["pmus"] = [pmu for pmu in spec["pmus"] if not pmu["name"].startswith("uncore_")]
        pmu_of(spec, "cpu")["same"] |= OFFCORE_CODES[model]
    if model == "sierraforest":
        spec["topology"]["threads"] = 1
        # Linux 6.12's drivers for these do not know this model.
        spec["pmus"].remove(pmu_of(spec, "power"))
        msr = pmu_of(spec, "msr")
        del msr["events"]["smi"], msr["rates"]["smi"]
    return spec


def core_pmus(spec: Json) -> list[Json]:
    """The first is that of CPU 0."""
    return [pmu for pmu in spec["pmus"] if pmu["driver"] == "core"]


def caches_per_socket(topology: Json) -> int:
    return int(min(topology.get("l3_per_socket", 1), topology["cores"]))


def kernel_parameters(spec: Json) -> Iterator[str]:
    model, topology, tsc_hz = spec["tables"].removeprefix("x86/"), spec["topology"], spec["tsc_hz"]
    rates: list[str] = []
    synonyms: list[str] = []
    for pmu in spec["pmus"]:
        for event, rate in pmu.get("rates", {}).items():
            per_tick, tilt, steady = (*rate, 0) if isinstance(rate, list) else (rate, 0, 1)
            config = rig.encode(pmu, event)
            rates.append(f"{pmu['name']}:{config:x}:{round(per_tick * tsc_hz)}:{round(tilt * 1000)}:{steady}")
        synonyms += [f"{pmu['name']}:{code[2:]}:{other[2:]}" for code, other in pmu.get("same", {}).items()]
    shape = (topology["sockets"], topology["cores"], topology["threads"], caches_per_socket(topology))
    yield f"pmu.machine={model},{tsc_hz},{','.join(map(str, shape))}"
    yield f"pmu.rates={','.join(rates)}"
    if synonyms:
        yield f"pmu.same={','.join(synonyms)}"
    yield f"lpj={tsc_hz // TICKS_PER_SECOND}"  # So that /proc/cpuinfo's bogomips gives that TSC rate too.
    yield f"nmi_watchdog={spec['nmi_watchdog']} reboot=t"
    yield "tsc=reliable no_timer_check pmtmr=0"  # Each check of a clock takes seconds to emulate.


def architecture(spec: Json, *parameters: str) -> Architecture:
    """`parameters` go to the kernel, such as pmu.bursts=1."""
    info, topology = spec["cpuinfo"], spec["topology"]
    cpu = (f"qemu64,vendor={info['vendor_id']},family={info['cpu family']},model={info['model']},"
           f"stepping={info['stepping']},model-id={info['model name']},level=0x1f,xlevel=0x80000022,"
           f"hypervisor={'on' if 'hypervisor' in info['flags'] else 'off'}")
    emulator = ["qemu-system-x86_64", "-nodefaults", "-cpu", cpu]

    cores, threads, atoms = topology["cores"], topology["threads"], topology.get("atom_cores", 0)
    dies = caches_per_socket(topology)
    cpus = f"sockets={topology['sockets']},dies={dies},cores={cores // dies + atoms},threads={threads}"
    if atoms:  # They have one thread each, so they are plugged in singly.
        cpus = f"{cores * threads},maxcpus={(cores + atoms) * threads},{cpus}"
        for core in range(cores, cores + atoms):
            emulator += ["-device", f"qemu64-x86_64-cpu,socket-id=0,core-id={core},thread-id=0"]

    command_line = " ".join((*kernel_parameters(spec), *parameters))
    assert len(command_line) <= LONGEST_COMMAND_LINE, "too many rates"
    return Architecture(shlex.join(emulator), "ttyS0", spec["tables"], cpus=cpus, kernel_parameters=command_line)
