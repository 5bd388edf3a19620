"""The breakdown, its bottleneck and each value's coverage, as every writer shows them."""

import html
import re
from collections import defaultdict

import pytest

from harness import Scrape

ROW = re.compile(r"^ +(\w+) +\S+ +%.*<== bottleneck", re.MULTILINE)


def table(machine, groups, *arguments):
    return machine.run("once", f"--groups={groups}", "--interval=100ms", *arguments).stdout


def exposition(machine, config):
    return Scrape(machine.run("once", "--format=prometheus", "--interval=100ms", config=config).stdout)


def page(machine, groups, *arguments):
    exporter = machine.serve(f"--groups={groups}", *arguments)
    exporter.wait_until_ready()
    return html.unescape(exporter.get("/").text.replace("<wbr>", ""))


def first_level_sums(scrape):
    sums = defaultdict(float)
    for sample in scrape.find("pmu_breakdown_ratio", level="1"):
        sums[tuple(pair for pair in sample.labels.items() if pair[0] != "name")] += sample.value
    return list(sums.values())


@pytest.mark.parametrize("groups, why_it_ends", [
    ("topdown,tma_machine_clears", None),
    ("tma_lock_latency", "No clear bottleneck within tma_backend_bound: tma_core_bound is not counted here."),
    ("core,topdown,Frontend", None),
])
def test_a_node_is_not_the_bottleneck_for_being_the_largest_selected(pmu, groups, why_it_ends):
    machine = pmu.on("sapphirerapids-2s", cores=2)
    text, status = table(machine, groups, "--scope=system"), page(machine, groups, "--scope=system")
    assert ROW.findall(text) == ["tma_backend_bound"]
    assert re.findall(r"Bottleneck: (.*?)</p>", status) == ["<b>tma_backend_bound</b>"]
    for shown in (text, status):
        assert re.findall(r"No clear bottleneck.*?\.", shown) == ([why_it_ends] if why_it_ends else [])


def test_the_path_ends_above_nodes_that_are_under_their_thresholds(pmu):
    text = table(pmu.on("alderlake", cores=1), "TopdownL3", "--scope=system")
    atom = text.split("core_type=atom")[1].split("\n\n")[0]
    assert ROW.findall(atom) == ["tma_backend_bound", "tma_resource_bound"]
    assert "No clear bottleneck within tma_resource_bound: no loss passes its threshold." in atom


@pytest.mark.parametrize("machine, groups, trees", [
    ("sapphirerapids-2s", "topdown,tma_machine_clears", 2),
    ("skylakex-2s", "topdown_retiring_ratio", 2),
    ("vm-skylakex", "tma_dram_bound", 1),
    ("amdzen4-2s", "PipelineL2", 2),
    ("alderlake", "TopdownL3", 2),
    ("alderlake", "topdown_frontend_bound_ratio,tma_lock_latency", 2),
    ("neoverse-n2", "topdown,backend_bound", 1),
])
def test_level_one_adds_up_for_a_partial_selection(pmu, machine, groups, trees):
    small = pmu.on(machine, cores=2)
    assert first_level_sums(exposition(small, {"groups": groups.split(",")})) == pytest.approx([1] * trees, abs=1e-3)
    stacks = re.findall(r'<div class="stack">(.*?)</div>', page(small, groups))
    widths = [sum(map(float, re.findall(r"width:([\d.]+)%", stack))) for stack in stacks]
    assert widths == pytest.approx([100] * trees, abs=0.3)


def test_level_one_adds_up_at_each_scope_that_is_selected(pmu):
    groups = [{"name": "tma_retiring", "scope": "core"}, "tma_backend_bound"]
    scrape = exposition(pmu.on("sapphirerapids-2s", cores=2), {"groups": groups})
    assert first_level_sums(scrape) == pytest.approx([1] * (4 + 2), abs=1e-3)


def test_a_partial_cpi_stack_adds_up_to_the_cycles_of_an_instruction(pmu):
    scrape = exposition(pmu.on("power9-2s", cores=1), {"groups": ["lsu_stall_cpi", "run_cpi"], "scope": "system"})
    [whole] = [sample.value for sample in scrape.samples if sample.name.startswith("pmu_vendor_run_cpi")]
    assert scrape.total("pmu_breakdown_cycles_per_instruction", level="1") == pytest.approx(whole, rel=1e-3)


def test_the_nodes_that_fill_up_level_one_have_no_series_of_their_own(pmu):
    machine = pmu.on("sapphirerapids-2s", cores=1)
    scrape = exposition(machine, {"groups": ["tma_retiring"]})
    assert len(scrape.find("pmu_breakdown_ratio", socket="0")) == 4
    assert {name for name in scrape.names if "tma_" in name} == {"pmu_vendor_tma_retiring_ratio"}
    assert {sample.labels["metric"] for sample in scrape.samples if "metric" in sample.labels} == {
        "pmu_vendor_tma_retiring_ratio"}
    assert {row["name"] for row in machine.once("--groups=tma_retiring").metrics} == {"tma_retiring"}


def test_each_value_has_its_own_coverage(pmu):
    """The metric covers both core types, and only the small cores' counters have to take turns."""
    machine = pmu.on("alderlake", cores=1)
    both = {"name": "both", "expr": r"cpu_core@branch\-misses@ + cpu_atom@branch\-misses@"}
    config = {"groups": ["tma_resource_bound_group"], "metrics": [both], "scope": "cpu", "interval": "200ms"}
    coverage = [row["coverage"] for row in machine.once(config=config).find("both")]
    assert coverage[0] == pytest.approx(1) and coverage[-1] < 0.9
    percents = pytest.approx([100 * share for share in coverage], abs=0.6)

    rows = re.findall(r"^  both .*?(?:counted (\d+)%)?$", machine.run("once", config=config).stdout, re.MULTILINE)
    assert [float(counted or 100) for counted in rows] == percents

    exporter = machine.serve(config=config)
    exporter.wait_until_ready()
    [row] = [line for line in exporter.get("/").text.split("<tr>") if ">both<" in line]
    assert [float(counted) for counted in re.findall(r">([\d.]+)%<", row)] == percents
