"""The vendor metrics that perf gets wrong, each from what it is said to measure. Nothing here reads events/.

A metric that only refers to one of these needs no entry: its own formula then gives its true value.
"""

from __future__ import annotations

from rates import Event
from tables import Formulas, Mend

NANO, MEGA, GIGA = 1e-9, 1e6, 1e9

# Their formulas are constants, and no events could replace them.
MEANINGLESS = ("tma_info_thread_slots_utilization", "derat_miss_ratio")
# The size of the displayed unit in base units, where it is the table's unit that is wrong.
TRUE_UNITS = {"l3_read_miss_latency": NANO}


def busy_share(f: Formulas) -> float:
    """The reference clock ticks with the TSC, but only while a CPU is busy."""
    return f.mean_rate("CPU_CLK_UNHALTED.REF_TSC") / f.rates.tsc_hertz


def core_gigahertz(f: Formulas) -> float:
    return f.mean_rate("cycles") / busy_share(f) / GIGA


def residency(pmu: str, state: int) -> Mend:
    return lambda f: f.mean_rate(f"{pmu}@c{state}-residency@") / f.rates.tsc_hertz


def gigahertz(clock: str) -> Mend:
    return lambda f: f.mean_rate(clock) / GIGA


def latency(occupancies: str, inserts: str, clock: str) -> Mend:
    """Little's law gives cycles, and the clock of one box makes them nanoseconds."""
    return lambda f: sum(map(f.rate, occupancies.split())) / f.rate(inserts) / f.mean_rate(clock) / NANO


def cha_latency(requests: str, clock: str) -> Mend:
    return latency(f"UNC_CHA_TOR_OCCUPANCY.{requests}", f"UNC_CHA_TOR_INSERTS.{requests}", clock)


def filtered(event: str, request_filter: int) -> str:
    """Skylake's request filter is the upper half of config1."""
    return f"cha@UNC_CHA_TOR_{event}.IA_MISS,config1={request_filter << 32:#x}@"


def filtered_count(request_filter: int) -> Mend:
    return lambda f: f.value(filtered("INSERTS", request_filter))


def filtered_latency(request_filter: int) -> Mend:
    return latency(filtered("OCCUPANCY", request_filter), filtered("INSERTS", request_filter), "UNC_CHA_CLOCKTICKS")


def device_gigabytes(direction: str) -> Mend:
    """A count is four bytes."""
    return lambda f: sum(4 * f.rate(f"UNC_IIO_DATA_REQ_OF_CPU.{direction}.PART{part}") for part in range(4)) / GIGA


def megabytes_to_other_sockets(f: Formulas) -> float:
    """Nine flits carry a cache line."""
    return f.rate("UNC_UPI_TxL_FLITS.ALL_DATA") * 64 / 9 / MEGA


def station_empty_for_resources(f: Formulas) -> float:
    """Unit mask 1 alone, where perf ORs it with RS.EMPTY's 7."""
    return sum(f.rates.each(Event(f.core_pmu, 0x01A5))) * f.seconds


def eight_operations(f: Formulas) -> float:
    """256 bits of singles and 512 bits of doubles. The table repeats the unit mask of four operations."""
    return sum(f.rates.each(Event(f.core_pmu, 0x60C7))) * f.seconds


def share_in_smi(f: Formulas) -> float:
    """The cycle counters of both core types stop in system management mode, and aperf does not."""
    return 1 - (f.rate("cpu_core@cycles@") + f.rate("cpu_atom@cycles@")) / f.rate("msr@aperf@")


def other_load_store_stalls(f: Formulas) -> float:
    parts = ("lsu_fin_stall", "store_finish_stall", "srq_stall", "load_finish_stall", "lsu_stall_dcache_miss",
             "lrq_stall", "emq_stall", "lsaq_stall")
    return f.value("lsu_stall_cpi") - sum(f.value(f"{part}_cpi") for part in parts)


INTEL: dict[str, Mend] = {
    "tma_info_system_core_frequency": core_gigahertz,
    "tma_info_system_cpu_utilization": busy_share,
    "tma_info_system_cpus_utilized": busy_share,
    **{f"C{state}_Core_Residency": residency("cstate_core", state) for state in range(11)},
    **{f"C{state}_Pkg_Residency": residency("cstate_pkg", state) for state in range(11)},
}
SKYLAKE_CLOCK, RAPIDS_CLOCK = "cha_0@event=0x0@", "cha_0@event=0x1@"
LLC_LATENCY = "llc_data_read_demand_plus_prefetch_miss_latency"

MENDS: dict[str, dict[str, Mend]] = {
    "x86/skylakex": INTEL | {
        "uncore_frequency": gigahertz("UNC_CHA_CLOCKTICKS"),
        "tma_info_system_uncore_frequency": gigahertz(SKYLAKE_CLOCK),
        "tma_info_system_mem_read_latency": cha_latency("IA_MISS_DRD", SKYLAKE_CLOCK),
        "tma_info_system_mem_dram_read_latency": latency("UNC_M_RPQ_OCCUPANCY", "UNC_M_RPQ_INSERTS", "imc_0@event=0@"),
        "tma_info_system_io_read_bw": device_gigabytes("MEM_READ"),
        "tma_info_system_io_write_bw": device_gigabytes("MEM_WRITE"),
        "FP_ARITH_INST_RETIRED.8_FLOPS": eight_operations,
        LLC_LATENCY: filtered_latency(0x40433),
        f"{LLC_LATENCY}_for_local_requests": filtered_latency(0x40432),
        f"{LLC_LATENCY}_for_remote_requests": filtered_latency(0x40431),
        **{f"cha@UNC_CHA_TOR_INSERTS.IA_MISS,config1={bits:#x}@": filtered_count(bits)
           for bits in (0x40431, 0x40432, 0x12CC0233, 0x12D40433)},
    },
    "x86/sapphirerapids": INTEL | {
        "tma_info_system_uncore_frequency": gigahertz(RAPIDS_CLOCK),
        "tma_info_system_mem_read_latency": cha_latency("IA_MISS_DRD", RAPIDS_CLOCK),
        "tma_info_system_mem_dram_read_latency": cha_latency("IA_MISS_DRD_DDR", RAPIDS_CLOCK),
        "tma_info_system_upi_data_transmit_bw": megabytes_to_other_sockets,
        "cpu@RS.EMPTY,umask=1@": station_empty_for_resources,
    },
    "x86/alderlake": INTEL | {
        "smi_cycles": share_in_smi,
        "tma_info_system_mem_read_latency": latency(
            "UNC_ARB_TRK_OCCUPANCY.RD UNC_ARB_DAT_OCCUPANCY.RD", "UNC_ARB_TRK_REQUESTS.RD", "UNC_CLOCK.SOCKET"),
        "cpu_core@RS.EMPTY,umask=1@": station_empty_for_resources,
    },
    "powerpc/power9": {"lsu_other_stall_cpi": other_load_store_stalls},
}
