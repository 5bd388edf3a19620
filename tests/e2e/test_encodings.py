"""The CPUs and events that events/ holds, against the vendors' tables."""

import re
from functools import cache

import pytest

from model_machines import TABLES, cpu_id_of, every_model
from portable_page import CPUS, EVENTS, applies, identify, read_rows

MODELS = every_model()
ENCODINGS = read_rows(*sorted(EVENTS.glob("encodings/*.json")))
FIELDS = ("EventCode", "UMask", "CounterMask", "EdgeDetect", "Invert", "AnyThread", "RdWrMask", "MSRValue")
# What the tables have, where we mean to differ.
DEPARTURES = {
    # A made-up code for the fixed counter.
    "CPU_CLK_UNHALTED.THREAD": {"UMask": 2},
    "CPU_CLK_UNHALTED.THREAD_ANY": {"UMask": 2, "AnyThread": 1},
    # The mask of 4_FLOPS.
    "FP_ARITH_INST_RETIRED.8_FLOPS": {"EventCode": 0xc7, "UMask": 0x18},
    # The same events on general counters.
    "PM_RUN_CYC": {"EventCode": 0x200f4},
    "PM_RUN_INST_CMPL": {"EventCode": 0x400fa},
}


@cache
def events_in(folder):
    rows = read_rows(*(path for path in (TABLES / folder).glob("*.json") if "metricgroups" not in path.name))
    return [row for row in rows if "EventName" in row or "ArchStdEvent" in row]


def table_event(model, name, core_pmu):
    for row in events_in(model):
        is_of_other_core = row.get("Unit", "").startswith("cpu_") and row["Unit"] != core_pmu
        if row.get("EventName", row.get("ArchStdEvent")).lower() == name.lower() and not is_of_other_core:
            return table_event("arm64", name, "") if "ArchStdEvent" in row else row
    return None


def encoding_of(row):
    numbers = {field: int(row.get(field, "0"), 0) for field in FIELDS}
    return {field: number for field, number in numbers.items() if number}


def counters_of(row):
    return set(re.findall(r"\d+", row["Counter"])) if re.fullmatch(r"[\d,]+", row.get("Counter", "")) else set()


@pytest.mark.parametrize("model", [model for model in MODELS if (TABLES / model).is_dir()
                                   if any(applies(row, cpu_id_of(MODELS[model]), "cpu_core") for row in ENCODINGS)])
def test_our_encodings_are_the_tables(model):
    cpu_id, compared = cpu_id_of(MODELS[model]), 0
    for core_pmu in (pmu["name"] for pmu in MODELS[model]["pmus"] if pmu["driver"] == "core"):
        of_this_core = [row for row in events_in(model) if row.get("Unit", core_pmu) == core_pmu]
        all_counters = set().union(*map(counters_of, of_this_core))
        for ours in (row for row in ENCODINGS if applies(row, cpu_id, core_pmu)):
            if (theirs := table_event(model, ours["EventName"], core_pmu)) is None:
                continue
            compared += 1
            assert encoding_of(theirs) in (encoding_of(ours), DEPARTURES.get(ours["EventName"])), ours
            if "Unit" not in ours and counters_of(theirs):
                # Lunar Lake's tables list the fixed counters by number too.
                limit = counters_of(ours) or {counter for counter in all_counters if int(counter) < 32}
                assert counters_of(theirs) == limit, ours
    assert compared > 0


def test_no_cpu_has_two_encodings_of_one_event():
    for cpu_id in map(cpu_id_of, MODELS.values()):
        for core_pmu in ("cpu_core", "cpu_atom"):
            names = [row["EventName"] for row in ENCODINGS if applies(row, cpu_id, core_pmu)]
            assert len(names) == len(set(names)), cpu_id


def test_every_intel_cpu_of_the_tables_is_the_same_model_for_us():
    mapfile = [line.split(",") for line in (TABLES / "x86/mapfile.csv").read_text().splitlines()]
    known = {row["Model"] for row in CPUS}
    compared = 0
    for cpu_id in (f"GenuineIntel-6-{model:X}-{stepping}" for model in range(256) for stepping in (4, 5)):
        for pattern, _, folder, _ in (row for row in mapfile if row[0].startswith("GenuineIntel")):
            if f"x86/{folder}" in known and re.fullmatch(f"{pattern}(-.)?", cpu_id):
                compared += 1
                assert identify(cpu_id)["Model"] == f"x86/{folder}"
    assert compared > 100
