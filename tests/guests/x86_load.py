"""A steady load in plain numbers, and the raw events that it makes on each model, from the vendors' manuals."""

import pytest
from guest import Json
from x86_machines import core_pmus, describe

from harness import Report, Scrape

CPUS = 4

# For each TSC tick, on each CPU.
CYCLES, INSTRUCTIONS, BRANCHES, MISPREDICTS = 1.2, 1.5, 0.25, 0.005
L1_MISSES, L2_MISSES, LLC_MISSES = 0.03, 0.012, 0.003
# Shares of the slots. They are whole 255ths, which Intel's register holds exactly.
RETIRING, BAD_SPECULATION, FRONT_END, BACK_END = 85 / 255, 17 / 255, 51 / 255, 102 / 255
# For each TSC tick, on each box: lines of 64 bytes, and flits of which nine carry a line.
DRAM_READS, DRAM_WRITES, LINK_FLITS = 0.02, 0.01, 0.09
PACKAGE_WATTS = 150

Rates = dict[int, float]

ANY_THREAD = 1 << 21
RECOVERING = 0.02  # The share of a core's cycles.
INTEL = {0x3c: CYCLES, 0x300: 1, 0xc0: INSTRUCTIONS, 0xc4: BRANCHES, 0xc5: MISPREDICTS}
INTEL_MISSES = {0x08d1: L1_MISSES, 0x10d1: L2_MISSES, 0x20d1: LLC_MISSES}


def with_any_thread(recovery_cycles: int) -> Rates:
    """Haswell and Skylake with SMT: the threads are never busy at once, so each has all four slots of its cycles."""
    core_cycles = 2 * CYCLES
    slots = 2 * core_cycles
    return {0x3c | ANY_THREAD: core_cycles, 0x02c2: RETIRING * slots, 0x019c: FRONT_END * slots,
            0x013c: 0.012, 0x023c: 0.012,  # The crystal's ticks, and those with one thread busy.
            0x010e: (RETIRING + BAD_SPECULATION - RECOVERING) * slots,
            recovery_cycles: RECOVERING * CYCLES, recovery_cycles | ANY_THREAD: RECOVERING * core_cycles}


def with_slots_counter(dropped_uops: int, clears: int | None = None) -> Rates:
    """The register books dropped uops to the front end, and on Ice Lake five slots of each clear to speculation."""
    slots, dropped = 4.5, 5 / 255
    cleared = 2 / 255 if clears else 0
    shares = {0x0400: 1, 0x8000: RETIRING, 0x8100: BAD_SPECULATION - dropped + cleared, 0x8200: FRONT_END + dropped,
              0x8300: BACK_END - cleared, dropped_uops: dropped,
              0x02c2: RETIRING, 0x019c: FRONT_END + dropped, 0x02a4: BACK_END - cleared}
    if clears:
        shares[clears] = cleared / 5
    return {config: share * slots for config, share in shares.items()}


def atom(width: int, retiring: int) -> Rates:
    shares = {retiring: RETIRING, 0x73: BAD_SPECULATION, 0x71: FRONT_END, 0x74: BACK_END}
    return {config: share * width * CYCLES for config, share in shares.items()}


ZEN_SLOTS = 6 * CYCLES
ZEN = {0x76: CYCLES, 0x100000120: 1, 0xc0: INSTRUCTIONS, 0xc2: BRANCHES, 0xc3: MISPREDICTS,
       0xff43: L1_MISSES, 0xde43: L2_MISSES, 0xdc43: LLC_MISSES,
       0xc1: RETIRING * ZEN_SLOTS, 0x07aa: (RETIRING + BAD_SPECULATION) * ZEN_SLOTS,
       0x1000001a0: FRONT_END * ZEN_SLOTS, 0x100001ea0: BACK_END * ZEN_SLOTS, 0x1000060a0: 0.001 * ZEN_SLOTS}
GOLDEN_COVE = INTEL | INTEL_MISSES | with_slots_counter(dropped_uops=0x10ad)

RATES: dict[str, dict[str, Rates]] = {
    "sapphirerapids": {"cpu": GOLDEN_COVE, "uncore_imc": {0xcf05: DRAM_READS, 0xf005: DRAM_WRITES}},
    "skylakex": {"cpu": INTEL | INTEL_MISSES | with_any_thread(recovery_cycles=0x010d),
                 "uncore_imc": {0x0304: DRAM_READS, 0x0c04: DRAM_WRITES}, "uncore_upi": {0x0f02: LINK_FLITS}},
    "amdzen4": {"cpu": ZEN, "amd_umc": {0x10a: DRAM_READS, 0x20a: DRAM_WRITES}},
    "alderlake": {"cpu_core": GOLDEN_COVE,
                  "cpu_atom": INTEL | {0x08d1: L1_MISSES, 0x10d1: L2_MISSES} | atom(width=5, retiring=0xc2)},
    "icelakex": {"cpu": INTEL | INTEL_MISSES | with_slots_counter(dropped_uops=0x100d, clears=0x104010d)},
    "haswellx": {"cpu": INTEL | INTEL_MISSES | with_any_thread(recovery_cycles=0x100030d)},
    "sierraforest": {"cpu": INTEL | {0x40d1: L1_MISSES, 0x80d1: L2_MISSES} | atom(width=6, retiring=0x72)},
}

# What the portable series must then be, on any CPUs and for any command.
BRANCH_RATIOS = {
    "pmu_branch_mispredict_ratio": MISPREDICTS / BRANCHES,
    "pmu_branch_mispredicts_per_instruction": MISPREDICTS / INSTRUCTIONS,
}
CORE_RATIOS = BRANCH_RATIOS | {
    "pmu_instructions_per_cycle": INSTRUCTIONS / CYCLES,
    "pmu_l1d_misses_per_instruction": L1_MISSES / INSTRUCTIONS,
    "pmu_l2_misses_per_instruction": L2_MISSES / INSTRUCTIONS,
}
TOPDOWN_RATIOS = {
    "pmu_topdown_retiring_ratio": RETIRING, "pmu_topdown_bad_speculation_ratio": BAD_SPECULATION,
    "pmu_topdown_frontend_bound_ratio": FRONT_END, "pmu_topdown_backend_bound_ratio": BACK_END,
}
RATIOS = CORE_RATIOS | TOPDOWN_RATIOS

# The any-thread events keep their rates with one of the four threads offline, so three fill the slots of two cores.
TOPDOWN_WITH_A_LONE_THREAD = {
    "pmu_topdown_retiring_ratio": 0.75 * RETIRING,
    "pmu_topdown_bad_speculation_ratio": 0.75 * (BAD_SPECULATION - RECOVERING) + RECOVERING,
    "pmu_topdown_frontend_bound_ratio": 0.75 * FRONT_END,
}
TOPDOWN_WITH_A_LONE_THREAD["pmu_topdown_backend_bound_ratio"] = 1 - sum(TOPDOWN_WITH_A_LONE_THREAD.values())


def loaded(model: str) -> Json:
    """The model with four CPUs, under this load. Other events keep the simulator's made-up rates."""
    spec = describe(model)
    topology = spec["topology"]
    topology |= {"cores": 2 // topology["threads"]} | ({"atom_cores": 2} if "atom_cores" in topology else {})
    rates = RATES[model] | {"msr": {0: 1, 1: CYCLES, 2: 1}, "power": {2: PACKAGE_WATTS * 2**32 / spec["tsc_hz"]}}
    for pmu in spec["pmus"]:
        pmu["rates"] = {hex(config): rate for config, rate in rates.get(pmu["name"], {}).items()}
    return spec


def check_ratios(values: Report | Scrape, spec: Json, ratios: dict[str, float], **labels: str) -> None:
    """Each core type has each ratio, unless the labels choose one."""
    pmus = core_pmus(spec)
    core_types = [{"core_type": pmu["name"].removeprefix("cpu_")} for pmu in pmus] if len(pmus) > 1 else [{}]
    for core_type in core_types:
        found = {series: values.value(series, **(core_type | labels)) for series in ratios}
        assert found == pytest.approx(ratios, rel=0.01), core_type | labels
