"""The true value of each portable hardware series on each simulated machine. Nothing here reads events/ or a table.

Events are raw configs, from the vendors' manuals and Linux's drivers.
"""

from __future__ import annotations

from collections.abc import Callable, Collection

import rig
from rates import Event, Rates

CACHE_LINE = 64
JOULE = 2**32  # In the kernel's counts.


class Counts:
    """Rates within one place and core type. It notes which events were asked for."""

    def __init__(self, rates: Rates, core_pmu: str, cpus: Collection[int]) -> None:
        self.rates, self.core_pmu, self.cpus = rates, core_pmu, cpus
        self.asked: set[Event] = set()

    def each(self, event: Event) -> list[int]:
        self.asked.add(event)
        return self.rates.each(event, self.cpus)

    def core(self, *configs: int) -> float:
        return self.of(self.core_pmu, *configs)

    def of(self, pmu: str, *configs: int) -> float:
        return sum(sum(self.each(Event(pmu, config))) for config in configs)


Truth = Callable[[Counts], float]
Truths = dict[str, Truth]


def rate(*configs: int, times: float = 1, pmu: str = "") -> Truth:
    return lambda c: times * c.of(pmu or c.core_pmu, *configs)


def ratio(above: Truth, below: Truth) -> Truth:
    return lambda c: above(c) / below(c)


def basics(cycles: int, instructions: int, branches: int, mispredicts: int, **misses: tuple[int, ...]) -> Truths:
    return {
        "cycles_per_second": rate(cycles),
        "instructions_per_second": rate(instructions),
        "instructions_per_cycle": ratio(rate(instructions), rate(cycles)),
        "kernel_cycles_ratio": lambda c: sum(c.each(Event(c.core_pmu, cycles, kernel_only=True))) / c.core(cycles),
        "branches_per_second": rate(branches),
        "branch_mispredict_ratio": ratio(rate(mispredicts), rate(branches)),
        "branch_mispredicts_per_instruction": ratio(rate(mispredicts), rate(instructions)),
        **{f"{name}_per_instruction": ratio(rate(*configs), rate(instructions)) for name, configs in misses.items()},
    }


def topdown(slots: Truth, remainder: str = "", **parts: Truth) -> Truths:
    """Each part is a number of slots."""
    shares = {f"topdown_{name}_ratio": ratio(part, slots) for name, part in parts.items()}
    if remainder:
        shares[f"topdown_{remainder}_ratio"] = lambda c: 1 - sum(part(c) for part in parts.values()) / slots(c)
    return shares | {"topdown_slots_per_second": slots}


def frequency(cycles: int, reference: int) -> Truths:
    return {"cpu_frequency_hertz": lambda c: c.core(cycles) / c.core(reference) * c.rates.tsc_hertz}


def dram(pmu: str, reads: tuple[int, ...], writes: tuple[int, ...]) -> Truths:
    return {"dram_read_bytes_per_second": rate(*reads, times=CACHE_LINE, pmu=pmu),
            "dram_write_bytes_per_second": rate(*writes, times=CACHE_LINE, pmu=pmu)}


def transactions(inside: int, committed: int, started: int, cycles: int) -> Truths:
    return {
        "transaction_cycles_ratio": ratio(rate(inside), rate(cycles)),
        "transaction_aborted_cycles_ratio": lambda c: max(c.core(inside) - c.core(committed), 0) / c.core(cycles),
        "cycles_per_transaction": ratio(rate(inside), rate(started)),
    }


PACKAGE_POWER: Truths = {"package_power_watts": rate(0x02, times=1 / JOULE, pmu="power")}
DRAM_POWER: Truths = {"dram_power_watts": rate(0x03, times=1 / JOULE, pmu="power")}

# ---- Intel ----

IN_TRANSACTION = 1 << 32 | 0x3C
TSX = transactions(inside=IN_TRANSACTION, committed=3 << 32 | 0x3C, started=0x01C9, cycles=0x3C)
UPI: Truths = {  # Nine flits carry a cache line.
    "interconnect_transmit_bytes_per_second": rate(0x0F02, times=CACHE_LINE / 9, pmu="uncore_upi"),
    "interconnect_receive_bytes_per_second": rate(0x0F03, times=CACHE_LINE / 9, pmu="uncore_upi"),
}


def intel(llc_misses: int, load_walks: int, store_walks: int, code_walks: int) -> Truths:
    return frequency(0x3C, 0x0300) | basics(
        0x3C, 0xC0, 0xC4, 0xC5, l1d_misses=(0x08D1,), l2_misses=(0x10D1,), llc_misses=(llc_misses,),
        dtlb_walks=(load_walks, store_walks), itlb_walks=(code_walks,))


def four_a_core(own: int, either_thread: int) -> Truth:
    """Four slots for each cycle in which the event holds on a core. Both threads see the any-thread event."""
    def slots(c: Counts) -> float:
        machine = c.rates.machine
        if len({cpu.core for cpu in machine.online}) == len(machine.online):
            return 4 * c.core(own)
        event = Event(c.core_pmu, either_thread)
        c.asked.add(event)
        return sum(4 * sum(c.rates.each(event, [cpu.cpu])) / len(machine.sharing(cpu, "core"))
                   for cpu in machine.online if cpu.cpu in c.cpus)
    return slots


SKYLAKE = intel(0x20D1, 0x0E08, 0x0E49, 0x0E85) | topdown(
    four_a_core(0x3C, 0x20003C), "backend_bound", retiring=rate(0x02C2), frontend_bound=rate(0x019C),
    bad_speculation=lambda c: c.core(0x010E) - c.core(0x02C2) + four_a_core(0x010D, 0x20010D)(c))
# The backend's share does not depend on what retires: that is a part of what is issued.
SKYLAKE["topdown_backend_bound_ratio"] = lambda c: 1 - (
    c.core(0x019C, 0x010E) + four_a_core(0x010D, 0x20010D)(c)) / four_a_core(0x3C, 0x20003C)(c)


def golden_cove_slots(c: Counts) -> float:
    """The four shares are parts of one register, which is read through the slots counter."""
    c.core(0x8000, 0x8100, 0x8200, 0x8300)
    return c.core(0x0400)


GOLDEN_COVE = intel(0x20D1, 0x0E12, 0x0E13, 0x0E11) | topdown(
    golden_cove_slots, "bad_speculation", retiring=rate(0x8000), backend_bound=rate(0x8300),
    frontend_bound=lambda c: c.core(0x8200) - c.core(0x10AD))
GRACEMONT = intel(0x80D1, 0x0E08, 0x0E49, 0x0E85) | topdown(
    rate(0x3C, times=5), "bad_speculation", retiring=rate(0xC2), frontend_bound=rate(0x71), backend_bound=rate(0x74))
ALDER_LAKE_UNCORE = dram("uncore_imc_free_running", (0x20FF,), (0x30FF,)) | PACKAGE_POWER

# ---- AMD ----


def zen(width: int) -> Truths:
    core = basics(0x76, 0xC0, 0xC2, 0xC3, l1d_misses=(0xFF43,), l2_misses=(0xDE43,), llc_misses=(0xDC43,),
                  dtlb_walks=(0xF045,), itlb_walks=(0x0F85,))
    shares = topdown(rate(0x76, times=width), retiring=rate(0xC1), frontend_bound=rate(0x1000001A0),
                     backend_bound=rate(0x100001EA0), smt_contention=rate(0x1000060A0),
                     bad_speculation=lambda c: c.core(0x07AA) - c.core(0xC1))
    return core | shares | frequency(0x76, 0x100000120) | dram("amd_umc", (0x010A,), (0x020A,)) | PACKAGE_POWER


def fabric_links(first_event: int, links: int, umask: int) -> Truth:
    """A beat is a cache line, and each link's event is 0x40 after the last one's."""
    def bytes_per_second(c: Counts) -> float:
        spec = c.rates.boxes("amd_df")[0].spec
        terms = (f"event={first_event + 0x40 * link},umask={umask}" for link in range(links))
        return CACHE_LINE * c.of("amd_df", *(rig.encode_terms(spec, each)[0] for each in terms))
    return bytes_per_second


# ---- Arm and POWER ----


def neoverse(width: int, surplus: int) -> Truths:
    """An erratum of early N2s adds `surplus` stalled slots to each cycle. A mispredict costs four cycles."""
    cycles, mispredicts, retired, issued, backend, frontend, stalls = 0x11, 0x10, 0x3A, 0x3B, 0x3D, 0x3E, 0x3F

    def used(c: Counts) -> float:
        return (width + surplus) * c.core(cycles) - c.core(stalls)

    return basics(
        cycles, 0x08, 0x21, 0x22, l1d_misses=(0x03,), l2_misses=(0x17,), llc_misses=(0x37,), dtlb_walks=(0x34,),
        itlb_walks=(0x35,),
    ) | topdown(
        rate(cycles, times=width),
        retiring=lambda c: used(c) * c.core(retired) / c.core(issued),
        bad_speculation=lambda c: used(c) * (1 - c.core(retired) / c.core(issued)) + 4 * width * c.core(mispredicts),
        frontend_bound=lambda c: c.core(frontend) - surplus * c.core(cycles) - width * c.core(mispredicts),
        backend_bound=lambda c: c.core(backend) - 3 * width * c.core(mispredicts),
    )


# Cycles and instructions with the run latch set, which leaves out an idle thread's polling.
POWER = basics(0x200F4, 0x400FA, 0x4D05E, 0x400F6, l1d_misses=(0x3E054,), l2_misses=(0x200FE,), llc_misses=(0x300FE,),
               dtlb_walks=(0x300FC,), itlb_walks=(0x400FC,))

# By machine and core PMU.
TRUTHS: dict[str, dict[str, Truths]] = {
    "skylakex-2s": {"cpu": SKYLAKE | TSX | UPI | dram("uncore_imc", (0x0304,), (0x0C04,)) | PACKAGE_POWER | DRAM_POWER
                    | {"cycles_per_elision": ratio(rate(IN_TRANSACTION), rate(0x01C8))}},
    "vm-skylakex": {"cpu": SKYLAKE},
    "sapphirerapids-2s": {"cpu": GOLDEN_COVE | TSX | UPI | dram("uncore_imc", (0xCF05,), (0xF005,)) | PACKAGE_POWER
                          | DRAM_POWER},
    "graniterapids-2s": {"cpu": GOLDEN_COVE | TSX | UPI | dram("uncore_imc", (0xCF05, 0xCF06), (0xF005, 0xF006))},
    "alderlake": {"cpu_core": GOLDEN_COVE | ALDER_LAKE_UNCORE, "cpu_atom": GRACEMONT},
    "amdzen4-2s": {"cpu": zen(6) | {"interconnect_transmit_bytes_per_second": fabric_links(0xB5F, 8, 0xF3E)}},
    "amdzen5-2s": {"cpu": zen(8) | {"interconnect_transmit_bytes_per_second": fabric_links(0xD5F, 6, 0xF3E),
                                    "interconnect_receive_bytes_per_second": fabric_links(0xD5F, 6, 0xF3F)}},
    "neoverse-n2": {"armv8_pmuv3_0": neoverse(5, surplus=1)},
    "graviton4-guest": {"armv8_pmuv3_0": neoverse(8, surplus=0)},
    "power9-2s": {"cpu": POWER | transactions(inside=0x10060, committed=0x2E012, started=0x2094, cycles=0x200F4)},
    "power10-2s": {"cpu": POWER},
}
