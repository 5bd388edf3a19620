"""Counters that others hold, that serve two purposes, or that a driver mixes up."""

import re

import pytest
import x86_load as load
from model_machines import pmu_of
from pytest import approx
from x86_machines import MODELS, core_pmus, describe, on_models

from harness import REPOSITORY

DEFAULTS = {"interval": "1s", "scope": "system"}
LOOP = "loop 200000000"


def on_cpu_0(spec, terms):
    return f"{core_pmus(spec)[0]['name']}/{terms}/"


def counters_of(guest, config, pmu):
    return next(counters for counters in guest.explain(config)["counters"] if counters["pmu"] == pmu)


@on_models(["sapphirerapids", "icelakex", "alderlake"], quick=["sapphirerapids"])
def test_with_the_slots_counter_pinned_topdown_uses_programmable_events(boot_x86, model):
    spec = load.loaded(model)
    guest = boot_x86(spec)
    guest.pin(on_cpu_0(spec, "event=0,umask=4"))
    report = guest.once(DEFAULTS)
    load.check_ratios(report, spec, load.CORE_RATIOS)
    if model == "alderlake" and not report.find("topdown_retiring_ratio", core_type="core"):  # It has no such formulas.
        assert "another tool" in report.absent("topdown_retiring_ratio", core_type="core")[0]["detail"]
    else:
        load.check_ratios(report, spec, load.TOPDOWN_RATIOS)


@pytest.mark.parametrize("model, pinned", [
    pytest.param("sapphirerapids", ["event=0,umask=4"], marks=pytest.mark.quick),
    ("sapphirerapids", ["event=0,umask=1", "event=0,umask=3", "event=0,umask=4"]),
    ("skylakex", ["event=0,umask=3"]),
    ("skylakex", ["event=0xc0", "event=0x3c"]),
    ("sierraforest", ["event=0xc0", "event=0,umask=3"]),
])
def test_fixed_counters_that_are_taken_while_it_serves_cost_no_other_metric(boot_x86, model, pinned):
    spec = load.loaded(model)
    guest = boot_x86(spec)
    guest.serve(DEFAULTS | {"interval": "500ms"})
    for terms in pinned:
        guest.pin(on_cpu_0(spec, terms))
    guest.run("sleep 3")  # It takes some windows to tell starving from waiting.
    scrape = guest.whole_window()
    load.check_ratios(scrape, spec, load.RATIOS | {"pmu_cpu_frequency_hertz": load.CYCLES * spec["tsc_hz"]})


@on_models(MODELS, quick=["sapphirerapids"])
def test_a_command_is_counted_beside_the_service(boot_x86, model):
    spec = load.loaded(model)
    guest = boot_x86(spec)
    guest.serve({})
    core = {"pmu_instructions_per_cycle": load.INSTRUCTIONS / load.CYCLES,
            "pmu_cpu_frequency_hertz": load.CYCLES * spec["tsc_hz"]}
    places = {0: {"core_type": "core"}, load.CPUS - 1: {"core_type": "atom"}} if model == "alderlake" else {0: {}}
    for cpu, labels in places.items():
        for groups, truths in ((["core"], core), (["core", "topdown", "branch"], core | load.BRANCH_RATIOS)):
            report = guest.once({"groups": groups}, f"taskset -c {cpu} {LOOP}")
            # One counter is left, so the events take turns, and none can be scaled by another.
            assert {series: report.value(series, **labels) for series in truths} == approx(truths, rel=0.03)


def test_perf_gets_its_topdown_events_only_in_a_pause_as_the_manual_says(boot_x86):
    guest = boot_x86(load.loaded("sapphirerapids"))
    guest.serve({})
    topdown = "{slots,topdown-retiring}"
    assert guest.perf_stat(topdown, LOOP)[0].value is None
    guest.run("touch pause/profiling; sleep 1")
    assert guest.perf_stat(topdown, LOOP)[0].share == 1

    paragraphs = (REPOSITORY / "docs/multiplexing.md").read_text().split("\n\n")
    assert any("top-down" in text and "<not counted>" in text and "pause" in text for text in paragraphs)


@on_models(["sapphirerapids", "sierraforest"], quick=["sapphirerapids"])
def test_reference_cycles_take_their_fixed_counter(boot_x86, model):
    spec = load.loaded(model)
    guest = boot_x86(spec)
    events = {event for group in counters_of(guest, {}, "cpu")["groups"] for event in group["events"]}
    assert len(events & {"ref-cycles", "r300"}) == 1

    guest.run("echo 0 > /proc/sys/kernel/nmi_watchdog")
    # Seven events for general counters, which leaves the spare one.
    groups = ["core", "topdown", "cache", "branch"] if model == "sapphirerapids" else ["core", "topdown", "branch"]
    report = guest.once(DEFAULTS | {"groups": groups})
    assert report.value("pmu_cpu_frequency_hertz") == approx(load.CYCLES * spec["tsc_hz"], rel=0.01)
    assert min(row["coverage"] for row in report.metrics) == approx(1, abs=0.001)


BOX_EVENTS = [f"uncore_imc/event={code}/" for code in (1, 2, 3)] + [f"uncore_imc_1/event={code}/" for code in (4, 5)]


@pytest.mark.parametrize("model, config", [
    pytest.param("sapphirerapids", {"groups": ["vendor:all"]}, marks=pytest.mark.quick),
    ("skylakex", {"groups": ["vendor:all"]}),
    ("skylakex", {"groups": [], "events": BOX_EVENTS}),
])
def test_explain_has_the_true_shares_of_a_box_that_is_also_counted_alone(boot_x86, model, config):
    spec = describe(model)
    spec["topology"] |= {"sockets": 1, "cores": 2}
    guest = boot_x86(spec)
    plan = guest.explain(config)
    counted = {row["name"]: row["coverage"] for row in guest.once(config | {"interval": "2s"}).metrics}

    single_boxes = [counters for counters in plan["counters"] if re.fullmatch(r"uncore_\w+_\d+", counters["pmu"])]
    assert single_boxes and all(counters["rotates"] for counters in single_boxes)
    expected = {row["name"]: row["expected_coverage"] for row in plan["metrics"]
                if row["groups"] and all(group.startswith("uncore_") for group in row["groups"])}
    assert {name: counted[name] for name in expected} == approx(expected, abs=0.03)


@pytest.mark.quick
def test_links_are_right_or_absent_where_the_driver_mixes_them_up(boot_x86):
    """Each link has a rate of its own. Some kernels give all of Sapphire Rapids' links the registers of the first."""
    spec = describe("sapphirerapids")
    spec["topology"]["cores"] = 1
    guest = boot_x86(spec)
    links = range(pmu_of(spec, "uncore_upi")["boxes"])
    events = [f"uncore_upi_{link}/event=2,umask=0xf/" for link in links]
    flits = [guest.perf_stat(event, "sleep 1")[0].value for event in events]
    mixed_up = flits[1] == approx(flits[0], rel=0.005)

    series = "interconnect_transmit_bytes_per_second"
    whole = guest.once(DEFAULTS | {"groups": ["core", "interconnect"]})
    first, second = (guest.once(DEFAULTS | {"groups": ["core"], "events": [event]}) for event in events[:2])
    assert first.value(events[0]) == approx(flits[0], rel=0.02)
    if mixed_up:
        assert whole.reasons(series) == second.reasons(events[1]) == {"unreliable"}
        assert "kernel" in whole.absent(series)[0]["detail"]
    else:
        assert whole.value(series) == approx(sum(flits) * 64 / 9, rel=0.02)
        assert second.value(events[1]) == approx(flits[1], rel=0.02)
