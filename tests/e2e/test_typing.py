"""What people type: perf's event syntax, hyphens in formulas, and names that lead nowhere on this CPU."""

import json
import platform
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from pytest import approx

from harness import REPOSITORY, needs_capability, needs_counters
from model_machines import cpu_id_of, every_model, save
from portable_page import FAMILIES, PAGE, identify

CACHE, RAW = 3, 4
LLC_LOAD_MISSES = 0x10002


@pytest.fixture
def skylake(pmu):
    return pmu.on("skylakex-2s", threads=1)


def counting(*events):
    return {"groups": [], "scope": "system", "events": list(events)}


def computing(**formulas):
    metrics = [{"name": name, "expr": expr} for name, expr in formulas.items()]
    return {"groups": [], "scope": "system", "metrics": metrics}


def counts(report):
    return {row["labels"]["event"]: row["value"] for row in report.metrics}


def detail_of(report, name):
    return report.absent(name)[0]["detail"]


def refusal(program, config):
    return program.run("check-config", config=config, status=2).stderr


def test_a_known_name_with_a_hyphen_is_that_name_and_other_hyphens_subtract(skylake):
    config = computing(frequency="cycles / ref-cycles * #SYSTEM_TSC_FREQ", ref="ref-cycles",
                       tight="instructions-cycles", spaced="instructions - cycles",
                       mixed="branches-branch-misses:u-1e-3*cycles",
                       escaped=r"branches - branch\-misses:u - cycles/1000",
                       **{"my-own": "2 * cycles"}, halved="metric:my-own/2-cycles+ref")
    report = skylake.once("--groups=core", config=config)
    assert report.value("frequency") == approx(report.value("cpu_frequency_hertz"), rel=1e-3)
    assert report.value("tight") == report.value("spaced") > 0
    assert report.value("mixed") == approx(report.value("escaped"), rel=1e-3)
    assert report.value("halved") == approx(report.value("ref"), rel=1e-3)


def test_a_hyphenated_name_of_other_cpus_is_one_name_here_too(pmu):
    config = computing(share="cycles-t / cycles", usb="xhci-hcd:xhci_urb_enqueue", ipc="instructions / cycles",
                       guarded="topdown-retiring if has_event(topdown-retiring) else 7")
    report = pmu.on("amdzen4-2s").once(config=config)
    assert "cycles-t" in detail_of(report, "share") and "tracefs" in detail_of(report, "usb")
    assert report.find("guarded")


@pytest.mark.parametrize("config, complaint", [
    (computing(a="cycles / ref"), "write r0xef"),
    (computing(a="read + 1"), "write r0xead"),
    (computing(a="cycles / ref-cycels"), "'ref-cycels' (did you mean 'ref-cycles'?)"),
    (counting("red"), "write r0xed"),
])
def test_a_word_is_never_a_raw_event(skylake, config, complaint):
    assert complaint in refusal(skylake, config)


def test_a_bare_event_beside_one_core_types_is_of_that_type(pmu):
    config = computing(cpi="cpu_core@cycles@ / instructions", share="cycles / (cpu_core@cycles@ + cpu_atom@cycles@)")
    report = pmu.on("alderlake").once("--groups=core", config=config)
    assert report.value("cpi") == approx(1 / report.value("instructions_per_cycle", core_type="core"), rel=1e-3)
    assert report.value("share", core_type="core") + report.value("share", core_type="atom") == approx(1)


def formulas_on_the_page(family):
    section = PAGE.read_text().partition(f"\n## {family.title}\n")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \| (`.*`) \|", section, re.MULTILINE)
    return {series: [cell.strip("`") for cell in cells.split("<br>")] for series, cells in rows}


@pytest.mark.parametrize("family", FAMILIES, ids=lambda each: each.title)
def test_every_formula_on_the_page_can_be_pasted(pmu, tmp_path, family):
    formulas = formulas_on_the_page(family)
    pasted = {f"{series}_{number}": text for series, texts in formulas.items() for number, text in enumerate(texts)}
    # The page has spaces around each minus, so this is how perf would want them.
    escaped = {f"{name}_escaped": re.sub(r"(?<=\w)-(?=[a-z])", r"\\-", text) for name, text in pasted.items()}
    models = (spec for spec in every_model().values() if identify(cpu_id_of(spec)) == identify(family.cpu_ids[0]))
    machine = pmu.on(family.rig_machine or save(next(models), tmp_path))
    report = machine.once("--groups=" + ",".join(formulas), config=computing(**pasted, **escaped),
                          interval="1s" if family.rig_machine else "100ms")
    core_type = family.core_pmu.removeprefix("cpu_")
    values = {row["name"]: row["value"] for row in report.metrics
              if row["labels"].get("core_type", core_type) == core_type}

    for name in pasted:
        assert values.get(name) == values.get(f"{name}_escaped"), name
    assert "instructions_per_cycle" in values
    for series in formulas.keys() & values.keys():
        candidates = [values.get(f"{series}_{number}") for number in range(len(formulas[series]))]
        assert approx(values[series], rel=1e-3) in candidates, series


def test_every_example_of_events_and_metrics_in_the_docs_can_be_pasted(skylake):
    pages = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]
    blocks = [block for page in pages for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)]
    examples = [block for block in blocks if re.search(r"^(events|metrics):", block, re.MULTILINE)]
    assert len(examples) >= 2
    for example in examples:
        report = skylake.once(config=example)
        for metric in yaml.safe_load(example).get("metrics", []):
            assert report.find(metric["name"]), metric


# Each with what perf opens for it: the type, the config, and what it excludes.
@pytest.mark.parametrize("text, opened", [
    ("{branches,branch-misses}", [(RAW, 0xc4, ""), (RAW, 0xc5, "")]),
    ("pair{branches:k,cpu/event=0xc5,umask=1/}:u,r1c4",
     [(RAW, 0xc4, "hv"), (RAW, 0x1c5, "kernel hv"), (RAW, 0x1c4, "")]),
    ("{branches:G,branch-misses}:HS", [(RAW, 0xc4, ""), (RAW, 0xc5, "guest")]),
    ("LLC-misses", [(CACHE, LLC_LOAD_MISSES, "")]),
    ("cpu/L2-miss-read/k", [(CACHE, LLC_LOAD_MISSES, "user hv")]),
    ("Data-TLB-write,l1d", [(CACHE, 0x103, ""), (CACHE, 0, "")]),
    ("branches//u", [(RAW, 0xc4, "kernel hv")]),
    ("cpu/event=branch-misses/u", [(RAW, 0xc5, "kernel hv")]),
    ("4:0x1c4:k,0:5,3:0x10002", [(RAW, 0x1c4, "user hv"), (RAW, 0xc5, ""), (CACHE, LLC_LOAD_MISSES, "")]),
    ("cpu/config=0xc4,call-graph=dwarf,time=0,period=97,no-overwrite/pp", [(RAW, 0xc4, "")]),
    ("MEM_LOAD_RETIRED:L3_MISS", [(RAW, 0x20d1, "")]),
    ("uops_issued:any:c=2:i:u=1:k=0", [(RAW, 0x0280010e, "kernel hv")]),
])
def test_perfs_spellings_open_the_event_that_they_mean(skylake, tmp_path, text, opened):
    log = tmp_path / "calls.jsonl"
    skylake.with_env(SIM_LOG=log).once(config=counting(text), status=None)
    levels = ("user", "kernel", "hv", "host", "guest")
    calls = {(call["type"], int(call["config"], 16), " ".join(level for level in levels if call[f"exclude_{level}"]))
             for call in map(json.loads, log.read_text().splitlines())}
    assert set(opened) <= calls


@pytest.mark.parametrize("line", [
    "{cycles,cpu/event=0xc0,umask=0/u}",
    "[{cycles, cpu/event=0xc0, umask=0/u}]",
    "\n- {cycles,cpu/event=0xc0,umask=0/u}",
    "[{name: {cycles,cpu/event=0xc0,umask=0/u}, scope: system}]",
])
def test_a_group_needs_no_quotes_in_yaml(skylake, line):
    report = skylake.once(config=f"groups: []\nscope: system\nevents: {line}\n")
    assert counts(report).keys() == {"cycles", "cpu/event=0xc0,umask=0/u"}


@pytest.mark.parametrize("line", ["{cycles,instructions}:u", "[{cycles,instructions}:u]", "{cpu/r1,inv/,cpu/r2,inv/}"])
def test_a_group_that_yaml_cannot_read_is_said_to_need_quotes(skylake, line):
    assert re.search("group of events.* quotes", refusal(skylake, f"events: {line}\n"))


def test_wildcards_choose_boxes_and_pass_over_pmus_without_the_event(skylake):
    every, some, first, second = (f"{pmu}/cas_count_read/" for pmu in ("uncore_*", "imc_[01]", "imc_0", "imc_1"))
    others = ("imc/cas_count_read/", "msr/event=tsc/", "msr/tsc/")
    report = skylake.once(config=counting(every, some, first, second, *others))
    found = counts(report)
    assert not report.unavailable
    assert found[every] == found["imc/cas_count_read/"] > found[some]
    assert found[some] == approx(found[first] + found[second], rel=0.02)
    assert found["msr/event=tsc/"] == found["msr/tsc/"] > 0


@pytest.mark.parametrize("text, cause", [
    ("{cycles,instructions}:D", "take counters from other tools"),
    ("{cycles,{branches,instructions}}", "cannot hold another"),
    ("{cycles,instructions", "} after a group is missing"),
    ("cycles}", "closes no group"),
    ("cycles/name='open/", "quote is never closed"),
    ("cycles/name=/", "needs a name"),
    ("cpu/event=cycels/", "did you mean 'cycles'"),
    ("msr//", "no event between"),
    ("cache-*", "list events 'cache-*'"),
    ("mem:main:x", "address is not a number"),
    ("mem:0x1000:wx", "not both"),
    ("cpu/event=1,@sink/", "tracing driver"),
    ("skx::MEM_LOAD_RETIRED:L3_MISS", "leave out libpfm's prefix 'skx::'"),
    ("MEM_LOAD_RETIRED:L3_MISS:L2_MISS", "unit masks"),
    ("MEM_LOAD_RETIRED:L3_MIS", "did you mean 'MEM_LOAD_RETIRED.L3_MISS'"),
    ("TopdownL1", "belongs under `groups:`"),
])
def test_a_refusal_names_the_cause(skylake, text, cause):
    assert cause in refusal(skylake, counting(text))


@pytest.mark.parametrize("text, cause", [
    ("cpu/cycles,cpu=1/", "cannot choose its CPUs"),
    ("cycles/no-inherit/", "with its children"),
    ("user_time", "timed by perf"),
    ("intel_pt//u", "no intel_pt PMU"),
    ("77:1", "no PMU of type 77"),
])
def test_what_cannot_be_counted_as_written_is_absent_with_the_cause(skylake, text, cause):
    assert cause in detail_of(skylake.once(config=counting(text, "instructions")), text)


def test_name_gives_the_label(skylake):
    odd = 'a,b: "c" /{d}'
    found = counts(skylake.once(config=counting("cycles", "cycles/name=my_cycles/", f"r3c/name='{odd}'/,instructions")))
    assert found.keys() == {"cycles", "my_cycles", odd, "instructions"}
    assert found["my_cycles"] == found[odd] == found["cycles"]
    in_brackets = "groups: []\nevents: [cpu/event=0x3c,name='a,b'/u, instructions]"
    assert counts(skylake.once(config=in_brackets)).keys() == {"a,b", "instructions"}


@pytest.mark.parametrize("events", [
    ("cycles/name=x/", "instructions/name=x/"),
    ("cycles/name=x/u", "cycles/name=x/k"),
    ("instructions/name=cycles/", "cycles"),
    ("imc_0/cas_count_read,name=x/", "imc_1/cas_count_read,name=x/"),
])
def test_two_events_cannot_have_one_name(skylake, events):
    assert "are different events" in refusal(skylake, counting(*events))


def test_each_core_type_may_have_its_own_event_under_one_name(pmu):
    report = pmu.on("alderlake").once(config=counting("cpu_core/cycles,name=x/", "cpu_atom/instructions,name=x/"))
    assert {row["labels"]["core_type"] for row in report.find("pmu_event_total", event="x")} == {"core", "atom"}


def test_an_event_that_is_listed_twice_keeps_the_scope_that_is_spelt_out(skylake):
    assert skylake.once(config=counting("cycles", {"name": "cycles", "scope": "cpu"})).find("cycles", cpu="1")


def test_libpfms_spelling_of_another_cpus_event_is_not_taken_for_a_tracepoint(pmu):
    report = pmu.on("amdzen4-2s").once(config=counting("mem_load_retired:l3_miss", "cycles"))
    assert report.reasons("mem_load_retired:l3_miss") == {"not_on_this_cpu"}


@pytest.fixture
def with_tracefs(pmu):
    """Its tracepoints have ids that no kernel has, so those that are found are refused."""
    machine = pmu.on("skylakex-2s", private_tree=True)
    names = ["f2fs/f2fs_direct_IO_enter", "f2fs/f2fs_direct_IO_exit", "9p/9p_client_res"]
    for number, name in enumerate(names + [f"many/event{number}" for number in range(501)], start=70_000):
        folder = machine.sysfs / "kernel/tracing/events" / name
        folder.mkdir(parents=True)
        (folder / "id").write_text(f"{number}\n")
    return machine


@pytest.mark.parametrize("text, labels", [
    ("f2fs:f2fs_direct_IO_enter", None),
    ("F2FS:f2fs_direct_io_ENTER", None),
    ("f2fs:*_io_*:k", {"f2fs:f2fs_direct_IO_enter:k", "f2fs:f2fs_direct_IO_exit:k"}),
    ("*:9p_client_re[qs]", {"9p:9p_client_res"}),
    ("9p:9p_client_res/name=replies/", {"replies"}),
])
def test_tracepoints_are_found_in_any_case_and_by_glob(with_tracefs, text, labels):
    report = with_tracefs.once(config=counting(text, "cycles"))
    refused = {row["labels"]["event"] for row in report.unavailable if "the kernel refuses" in row["detail"]}
    assert refused == (labels or {text})


def test_a_glob_has_a_limit_and_cannot_have_one_name(with_tracefs):
    report = with_tracefs.once(config=counting("many:*", "none:*", "cycles"))
    assert report.reasons("many:*") == {"limit"} and "501" in detail_of(report, "many:*")
    assert "no tracepoint none:*" in detail_of(report, "none:*")
    assert "are different events" in refusal(with_tracefs, counting("f2fs:*/name=io/"))


@needs_capability("sys_admin")
@pytest.mark.skipif("tracefs" not in Path("/proc/filesystems").read_text(), reason="needs tracefs")
def test_a_glob_counts_real_tracepoints(pmu):
    script = 'mountpoint -q "$0" || mount -t tracefs nodev "$0"; exec "$@"'
    program = pmu.under("unshare", "--mount", "sh", "-c", script, "/sys/kernel/tracing")
    report = program.once("--", "sh", "-c", "/bin/true; /bin/true; :", interval=None,
                          config={"groups": [], "events": "sched:sched_process_[ef][xo]*"})
    assert counts(report)["sched:sched_process_fork"] == 2


needs_x86_breakpoints = pytest.mark.skipif(
    platform.machine() != "x86_64" or not Path("/sys/bus/event_source/devices/breakpoint").exists(),
    reason="needs x86's four debug registers")


@needs_counters
@needs_x86_breakpoints
def test_a_breakpoint_counts_writes_and_a_fifth_costs_only_itself(pmu, tmp_path):
    source = "volatile int cell; int main() { for (int i = 0; i < 1234; ++i) cell = i; }"
    program = tmp_path / "writer"
    subprocess.run(["g++", "-no-pie", "-o", program, "-xc++", "-"], input=source, text=True, check=True)
    address = re.findall(r"(\w+) B cell", subprocess.check_output(["nm", program], text=True))[0]
    events = [f"mem:0x{address}/4:w/name=writes/u", *(f"mem:{page:#x}000:x" for page in range(1, 5)), "page-faults"]
    report = pmu.once("--", program, interval=None, config={"groups": [], "events": ",".join(events)})
    assert counts(report)["writes"] == 1234 and counts(report)["page-faults"] > 0
    assert [(row["name"], row["reason"]) for row in report.unavailable] == [("mem:0x4000:x", "limit")]


@pytest.mark.parametrize("machine, name, pointers", [
    ("skylakex-2s", "cycles", ["`events:`", "'cycles_per_second'"]),
    ("amdzen4-2s", "TopdownL2", ["'PipelineL2'"]),
    ("amdzen4-2s", "tma_retiring", ["'retiring'"]),
    ("skylakex-2s", "PipelineL1", ["'TopdownL1'"]),
    ("power9-2s", "TopdownL2", ["'cpi_breakdown'"]),
])
def test_a_group_that_this_cpu_lacks_points_to_what_was_meant(pmu, machine, name, pointers):
    report = pmu.on(machine).once(f"--groups={name},core")
    assert all(pointer in detail_of(report, name) for pointer in pointers), detail_of(report, name)


def test_list_searches_descriptions_and_points_on(pmu, skylake):
    assert "tma_false_sharing" in skylake.run("list", "metrics", "false sharing").stdout
    assert "dtlb_walks_per_instruction" in skylake.run("list", "metrics", "page table").stdout
    assert "did you mean 'TopdownL1'" in skylake.run("list", "groups", "TopdwnL1").stdout
    assert "PipelineL2" in pmu.on("amdzen4-2s").run("list", "metrics", "TopdownL2").stdout
