#!/usr/bin/env python3
"""Writes the three dashboards into ../dashboards, or into the folder that is given."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from panels import (
    BYTES_PER_SECOND, HERTZ, NUMBER, PER_SECOND, SHARE, WATTS, Column, Json, choice_variable, dashboard, graph,
    label_variable, row, stat, table,
)
from queries import Queries, labelled

Measure = Callable[[Queries], str]

BOTTLENECKS = ("backend_bound", "frontend_bound", "bad_speculation")
JOB = label_variable("job", "Job", "pmu_exporter_build_info")
HOSTS_OF_JOB = 'pmu_exporter_build_info{job=~"$job"}'
TOP = choice_variable("top", "Lines in a graph", (5, 10, 20, 50), default=10)

TOPDOWN_READING = ("Where the pipeline's slots go. Retiring is useful work; the largest other share is the bottleneck. "
                   "Backend bound waits for data or execution units, frontend bound for instructions, and bad "
                   "speculation is work thrown away.")


def topdown_graph(queries: Queries, reading: str = TOPDOWN_READING) -> Json:
    lines = {share.replace("_", " "): queries.ratio(f"topdown_{share}_ratio") for share in ("retiring", *BOTTLENECKS)}
    # Only AMD has this share. Taken of all the slots, it still stacks to 100% in a mixed fleet.
    lines["SMT contention"] = queries.ratio("topdown_smt_contention_ratio", among="topdown_retiring_ratio")
    return graph("Top-down", reading, SHARE, lines, stacked=True)


def bottleneck(queries: Queries) -> str:
    """The largest share of lost slots, named in the label `bottleneck`."""
    shares = [labelled(queries.ratio(f"topdown_{share}_ratio"), "bottleneck", share.replace("_", " "))
              for share in BOTTLENECKS]
    return f"topk by ({queries.by}) (1, {' or '.join(shares)})"


def llc_misses(queries: Queries) -> str:
    return queries.per_thousand_instructions("llc_misses")


def backend_bound(queries: Queries) -> str:
    return queries.ratio("topdown_backend_bound_ratio")


def dram_traffic(queries: Queries) -> str:
    return f"{queries.rate('dram_read_bytes')} + {queries.rate('dram_write_bytes')}"


def clock(queries: Queries) -> str:
    return queries.ratio("cpu_frequency_hertz")


def top_lines(queries: Queries, measure: Measure, rank: Measure | None = None, pick: str = "topk") -> dict[str, str]:
    """Lines for the $top that rank first over the whole range, so that none comes and goes within the graph."""
    chosen = f"{pick}($top, {(rank or measure)(queries.over_whole_range())})"
    return {f"{{{{{queries.by}}}}}": f"({measure(queries)}) and {chosen}"}


def hosts_table(hosts: Queries) -> Json:
    models = f"group by (instance, model_name) ({hosts.select('pmu_cpu_info')})"
    ipc = f"({hosts.ipc()}) * on (instance) group_right () {models}"
    against_peers = f"({ipc}) / on (model_name) group_left () quantile by (model_name) (0.5, {ipc})"
    return table(
        "Hosts, slowest first",
        "Each host over the whole time range. IPC against peers compares it with the median host of the same CPU "
        "model: if they do the same work, a busy host well under 100% is slow, and the other columns say why.",
        {"instance": "Host", "model_name": "CPU", "bottleneck": "Bottleneck"},
        [Column("IPC against peers", f"max by (instance) ({against_peers})", SHARE),
         Column("Slots lost to bottleneck", bottleneck(hosts), SHARE),
         Column("IPC", hosts.ipc()),
         Column("Cycles", hosts.rate("cycles"), PER_SECOND),
         Column("Clock", clock(hosts), HERTZ),
         Column("In kernel", hosts.ratio("kernel_cycles_ratio"), SHARE),
         Column("LLC misses / 1000 instr.", llc_misses(hosts)),
         Column("DRAM", dram_traffic(hosts), BYTES_PER_SECOND),
         Column("CPU", models, hidden=True)],
        height=11, ascending=True)


def fleet() -> Json:
    everything = Queries('job=~"$job"')
    hosts = everything.per("instance")
    totals = everything.over_whole_range()

    def count_hosts(series: str) -> str:
        return f"count(group by (instance) ({everything.select(series)}))"

    unavailable = everything.select("pmu_metric_unavailable")
    return dashboard("fleet", "Which hosts are slow, and why.", [JOB, TOP], [
        stat("Hosts", "Exporters that answer now.", NUMBER, count_hosts("pmu_exporter_build_info"), width=6),
        stat("Hosts that count cycles", "The others have no PMU, lack permission or are paused: see the last table.",
             NUMBER, count_hosts("pmu_cycles_per_second"), width=6),
        stat("IPC", "All instructions divided by all cycles in the time range, so busy hosts count for more.",
             NUMBER, totals.ipc(), width=6),
        stat("DRAM traffic", "Reads and writes over the time range, on the hosts that can count them.",
             BYTES_PER_SECOND, dram_traffic(totals), width=6),
        hosts_table(hosts.over_whole_range()),
        row("The whole fleet"),
        graph("Instructions per cycle", "A step down after a release means that the same work now takes more cycles.",
              NUMBER, {"IPC": everything.ipc()}),
        topdown_graph(everything),
        row("The hosts that stand out"),
        graph("Most backend bound", "These hosts wait most for data or execution units. If their LLC misses are high "
              "too, they wait for memory.", SHARE, top_lines(hosts, backend_bound)),
        graph("Most LLC misses per 1000 instructions", "Each miss goes to memory. A rise with no change of code "
              "suggests a neighbour that takes the cache. Compare only hosts of one vendor.",
              NUMBER, top_lines(hosts, llc_misses)),
        graph("Most DRAM traffic", "A line that goes flat while the load grows has met the memory's limit.",
              BYTES_PER_SECOND, top_lines(hosts, dram_traffic)),
        graph("Lowest clock", "The clock while not idle. A quiet host saves power this way; a busy one is throttled.",
              HERTZ, top_lines(hosts, clock, pick="bottomk")),
        table("What is not measured", "Selected metrics with no value now. `not_on_this_cpu` is normal in a mixed "
              "fleet; for the other reasons, a host's status page has the fix.",
              {"metric": "Metric", "reason": "Reason"},
              [Column("Hosts", f"count by (metric, reason) (group by (instance, metric, reason) ({unavailable}))")]),
    ])


def pipeline_panels(host: Queries) -> list[Json]:
    sockets, core_types = host.per("socket, core_type"), host.per("core_type")
    nodes = host.per("name, core_type")
    flagged = f"count by (metric, core_type) ({host.select('pmu_vendor_threshold_exceeded')} == 1)"
    return [
        row("Pipeline"),
        graph("Instructions per cycle", "Work done in each cycle that is not idle. Compare it with this host's past: "
              "a fall under the same load means more waiting.",
              NUMBER, {"socket {{socket}} {{core_type}}": sockets.ipc()}, width=8),
        graph("Cycles", "How busy the CPUs are. Where this is low, the ratios describe little work.",
              PER_SECOND, {"socket {{socket}} {{core_type}}": sockets.rate("cycles")}, width=8),
        graph("Clock", "The clock while not idle, on x86. A fall under load is a limit on heat or power.",
              HERTZ, {"clock {{core_type}}": clock(core_types)}, width=8),
        topdown_graph(host),
        graph("Vendor's top-down, level $level", "The parts of the shares beside it: follow the largest down. It "
              "needs `TopdownL2` (Intel) or `PipelineL2` (AMD), or a deeper level, in `groups` beside `topdown`.",
              SHARE, {"{{name}} {{core_type}}": nodes.ratio("breakdown_ratio", 'level="$level"')}),
        graph("Kernel time and mispredicts", "The share of cycles in the kernel, and of branches that were "
              "mispredicted. A few percent of the second is enough to explain bad speculation.", SHARE,
              {"cycles in kernel {{core_type}}": core_types.ratio("kernel_cycles_ratio"),
               "branches mispredicted {{core_type}}": core_types.ratio("branch_mispredict_ratio")}),
        table("Flagged by the vendor", "Selected vendor metrics that are now past the threshold in Intel's tables, "
              "and in how many sockets, cores or CPUs. Start with these.",
              {"metric": "Metric", "core_type": "Core type"}, [Column("Places", flagged)], width=12),
    ]


def memory_panels(host: Queries) -> list[Json]:
    sockets, core_types = host.per("socket"), host.per("core_type")

    def per_thousand(**names: str) -> dict[str, str]:
        return {f"{legend} {{{{core_type}}}}": core_types.per_thousand_instructions(name)
                for legend, name in names.items()}

    return [
        row("Caches and memory"),
        graph("Cache misses per 1000 instructions", "Each level costs more than the one before. An LLC miss goes to "
              "memory, so even a few can explain a backend-bound host.",
              NUMBER, per_thousand(L1D="l1d_misses", L2="l2_misses", LLC="llc_misses")),
        graph("Page walks per 1000 instructions", "Misses in every level of the TLB. If they near the LLC misses, try "
              "huge pages. It needs `tlb` in `groups`.",
              NUMBER, per_thousand(data="dtlb_walks", instructions="itlb_walks")),
        graph("DRAM", "Traffic at the memory controllers. A flat top is the memory's limit; one socket far above "
              "another means that memory is placed unevenly.", BYTES_PER_SECOND,
              {f"{way}, socket {{{{socket}}}}": sockets.rate(f"dram_{way}_bytes") for way in ("read", "write")}),
        graph("Interconnect", "Data between sockets. If it nears the DRAM traffic, tasks run far from their memory.",
              BYTES_PER_SECOND, {f"{way}, socket {{{{socket}}}}": sockets.rate(f"interconnect_{way}_bytes")
                                 for way in ("transmit", "receive")}),
    ]


def special_panels(host: Queries) -> list[Json]:
    def stack(level: str) -> dict[str, str]:
        return {"{{name}}": host.per("name").ratio("breakdown_cycles_per_instruction", f'level="{level}"')}

    return [
        row("Transactions (Intel TSX, POWER8 and POWER9)"),
        graph("Cycles in transactions", "Aborted cycles are wasted: the closer the two lines, the less transactions "
              "help. It needs `transaction` in `groups`.", SHARE,
              {"all": host.ratio("transaction_cycles_ratio"),
               "aborted": host.ratio("transaction_aborted_cycles_ratio")}),
        graph("Cycles per transaction", "Long transactions are the likeliest to abort.", NUMBER,
              {"transaction": host.ratio("cycles_per_transaction"), "lock elision": host.ratio("cycles_per_elision")}),
        row("CPI stack (POWER)"),
        graph("CPI stack", "The cycles that an instruction takes, by cause: lower is better, and the thickest band "
              "is the bottleneck. It needs `cpi_breakdown` in `groups`, or `CPI` on POWER10.",
              NUMBER, stack("1"), stacked=True),
        graph("CPI stack, level $level", "The parts of the bands beside it: follow the largest down.",
              NUMBER, stack("$level")),
    ]


def system_panels(host: Queries) -> list[Json]:
    events = ("context_switches", "cpu_migrations", "page_faults", "major_faults")
    coverage = f"min by (metric, core_type) ({host.select('pmu_metric_coverage_ratio')})"
    unavailable = f"group by (metric, reason) ({host.select('pmu_metric_unavailable')})"
    return [
        row("Scheduler and power"),
        graph("Scheduler", "Switches and migrations leave caches cold, and a major fault waits for storage. These "
              "need no PMU.", PER_SECOND, {name.replace("_", " "): host.rate(name) for name in events}),
        graph("Power", "The CPU's own estimate. A flat top while the clock falls is a power cap. It needs `energy` in "
              "`groups`.", WATTS, {f"{part}, socket {{{{socket}}}}": host.per("socket").watts(f"{part}_power")
                                   for part in ("package", "dram")}),
        row("How far to trust it"),
        table("Coverage", "The share of the last window for which each metric was counted. Below 100% the value is "
              "an estimate; if it is low and the graph jumps, select less or lengthen `interval`.",
              {"metric": "Metric", "core_type": "Core type"}, [Column("Coverage", coverage, SHARE)],
              width=12, ascending=True),
        table("What is not measured", "Why a panel above is empty. The host's status page has the fix.",
              {"metric": "Metric", "reason": "Reason"}, [Column("Metric", unavailable, hidden=True)],
              width=12, ascending=True),
    ]


def host() -> Json:
    queries = Queries('job=~"$job", instance="$instance"')
    totals = queries.over_whole_range()
    variables = [JOB, label_variable("instance", "Host", HOSTS_OF_JOB, several=False),
                 choice_variable("level", "Breakdown level", range(1, 7), default=2)]
    return dashboard("host", "Where one host's cycles go.", variables, [
        stat("CPU", "Compare IPC and cache misses only between hosts of one model.", NUMBER,
             queries.select("pmu_cpu_info"), width=9, text="{{model_name}}"),
        stat("Bottleneck", "The top-down share that lost the most slots in the time range.", SHARE,
             bottleneck(totals), width=5, text="{{bottleneck}}"),
        stat("IPC", "Instructions per cycle over the time range.", NUMBER, totals.ipc(), width=5),
        stat("Lowest coverage", "At 100% every value was counted all the time; below it, some are estimates.", SHARE,
             f"min({queries.select('pmu_metric_coverage_ratio')})", width=5),
        *pipeline_panels(queries), *memory_panels(queries), *special_panels(queries), *system_panels(queries),
    ])


def workloads_table(each: Queries) -> Json:
    return table(
        "Workloads, busiest first",
        "Each pod, Slurm job or cgroup over the whole time range. Many cycles at a low IPC is where tuning pays, and "
        "the bottleneck says where to look. It needs `cgroups:` in the config, with `cache` and `topdown` for those "
        "columns.",
        {"workload": "Workload", "bottleneck": "Bottleneck"},
        [Column("Cycles", each.rate("cycles"), PER_SECOND),
         Column("IPC", each.ipc()),
         Column("Slots lost to bottleneck", bottleneck(each), SHARE),
         Column("L2 misses / 1000 instr.", each.per_thousand_instructions("l2_misses")),
         Column("LLC misses / 1000 instr.", llc_misses(each)),
         Column("Context switches", each.rate("context_switches"), PER_SECOND),
         Column("Page faults", each.rate("page_faults"), PER_SECOND)],
        height=11)


def workloads() -> Json:
    hosts = Queries('job=~"$job", instance=~"$instance"')
    everything = Queries(f'{hosts.matchers}, namespace=~"$namespace", pod=~"$pod"', cgroups=True)
    each = everything.per("workload")
    counted = '__name__=~"pmu_cgroup_(cycles|context_switches)_total"'
    variables = [JOB, label_variable("instance", "Host", HOSTS_OF_JOB),
                 label_variable("namespace", "Namespace", hosts.select("", counted)),
                 label_variable("pod", "Pod", hosts.select("", counted, 'namespace=~"$namespace"')), TOP]

    def busiest(measure: Measure) -> dict[str, str]:
        return top_lines(each, measure, rank=lambda queries: queries.rate("cycles"))

    return dashboard("workloads", "Pods, jobs and services by IPC, cache misses and bottleneck.", variables, [
        stat("Cgroups counted", "On the selected hosts. Without a number, no exporter has `cgroups:` in its config.",
             NUMBER, f"sum({hosts.select('pmu_exporter_cgroups_watched')})", width=12),
        stat("Cgroups left out", "They match, but are past `cgroups.limit`. Above 0, this page is incomplete.",
             NUMBER, f"sum({hosts.select('pmu_exporter_cgroups_over_limit')})", width=12),
        workloads_table(each.over_whole_range()),
        row("The busiest workloads"),
        graph("Cycles", "Who uses the CPUs. The next three graphs show the same workloads.",
              PER_SECOND, busiest(lambda queries: queries.rate("cycles"))),
        graph("Instructions per cycle", "If one falls just as another's cycles rise on the same host, they compete "
              "for a core, the cache or memory.", NUMBER, busiest(Queries.ipc)),
        graph("LLC misses per 1000 instructions", "A rise with no change of code means that its data no longer fits "
              "in its share of the cache.", NUMBER, busiest(llc_misses)),
        graph("Backend bound", "The share of slots spent waiting for data or execution units. If it follows the LLC "
              "misses, the wait is for memory.", SHARE, busiest(backend_bound)),
        row("The selection"),
        topdown_graph(everything, f"{TOPDOWN_READING} Choose a namespace or a pod to narrow it."),
        graph("Most context switches", "Many switches suggest contended locks or too many threads. These need no PMU.",
              PER_SECOND, top_lines(each, lambda queries: queries.rate("context_switches"))),
    ])


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parents[1] / "dashboards"
    for build in (fleet, host, workloads):
        (folder / f"{build.__name__}.json").write_text(json.dumps(build(), indent=2) + "\n")


if __name__ == "__main__":
    main()
