"""The shipped rules and dashboards, in a real Prometheus that scrapes simulated machines and real cgroups."""

import json
import re
import subprocess
import sys
import time
from dataclasses import dataclass

import pytest
import yaml
from cgroup_tree import find_hierarchy, own_cgroups

from harness import REPOSITORY, Sample, can_count_cpus, promtool, wait_until

PROMETHEUS = REPOSITORY / "config/prometheus"
GRAFANA = REPOSITORY / "config/grafana"
DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(GRAFANA.glob("dashboards/*.json"))}
RULE_FILES = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())["rule_files"]

SCOPES = {"skylakex-2s": "cpu", "amdzen4-2s": "socket", "alderlake": "cpu", "neoverse-n2": "l3", "power9-2s": "system"}
GROUPS = "--groups=core,topdown,cache,branch,tlb,dram,interconnect,transaction,scheduler,TopdownL3,cpi_breakdown"
VARIABLES = {"__rate_interval": "1m", "__range": "1m", "top": "10", "level": "1",
             "job": ".*", "instance": ".*", "namespace": ".*", "pod": ".*"}
SERIES_NAME = re.compile(r"(?<![:\w])pmu_\w+")


@dataclass(frozen=True)
class Query:
    panel: str
    letter: str
    text: str
    is_range: bool

    def filled(self, **variables):
        return fill(self.text, **variables)

    def run(self, server, **variables):
        """As Grafana asks it. Of a graph, each line's last point."""
        if not self.is_range:
            return server.query(self.filled(**variables))
        now = time.time()
        lines = server.api("query_range", query=self.filled(**variables), start=now - 20, end=now, step=10)["result"]
        return [Sample("", line["metric"], float(line["values"][-1][1])) for line in lines]

    def is_answerable(self, scrape):
        return all(series in scrape for series in SERIES_NAME.findall(self.text))


def fill(text, **variables):
    return re.sub(r"\$([a-z_]+)", lambda name: (VARIABLES | variables)[name[1]], text)


def queries(dashboard):
    return [Query(panel["title"], target["refId"], target["expr"], target.get("range", False))
            for panel in DASHBOARDS[dashboard]["panels"] for target in panel.get("targets", [])]


def find_query(dashboard, panel, letter="A"):
    [found] = [query for query in queries(dashboard) if (query.panel, query.letter) == (panel, letter)]
    return found


def rule_groups():
    return [group for name in RULE_FILES for group in yaml.safe_load((PROMETHEUS / name).read_text())["groups"]]


def start_shipped(prometheus, folder, exporters):
    """The shipped config, but quicker, and with a job for each exporter so that a dashboard can select it."""
    targets = [{"targets": [exporter.address], "labels": {"job": name, "instance": name}}
               for name, exporter in exporters.items()]
    (folder / "targets.yml").write_text(yaml.safe_dump(targets))
    (folder / "rules.yml").write_text(yaml.safe_dump({"groups": [each | {"interval": "1s"} for each in rule_groups()]}))
    [job] = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())["scrape_configs"]
    job |= {"scrape_interval": "1s", "file_sd_configs": [{"files": [str(folder / "targets.yml")]}]}
    return prometheus(job, rule_files=[str(folder / "rules.yml")])


def variable_values(server, dashboard):
    values = {}
    for variable in DASHBOARDS[dashboard]["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            values[variable["name"]] = set(server.api(f"label/{label}/values", **{"match[]": fill(selector)}))
    return values


def check_answers_where_it_can(server, query, scrapes):
    """It tries again, because on a loaded machine a scrape can time out and leave a gap."""
    able = {name for name, scrape in scrapes.items() if query.is_answerable(scrape)}
    wait_until(lambda: {name for name in scrapes if query.run(server, job=name, instance=name)} == able,
               f"answers from just {able} to {query}")
    return able


def check_rules(server):
    rules = [rule for group in server.api("rules")["groups"] for rule in group["rules"]]
    assert [rule for rule in rules if rule["health"] != "ok"] == []
    for rule in rules:
        if rule["type"] == "recording" and not rule["name"].startswith("cgroup:"):
            server.wait_for(rule["query"])
    wait_until(lambda: not server.query("ALERTS"), "a healthy fleet to raise no alert")


def check_weighted_ratios(server, machine, whole):
    """`whole` is what the exporter itself makes of the machine, from the counts of all its CPUs."""
    recorded = {sample.labels["metric"]: sample.value
                for sample in server.query(f'instance:pmu_ratio:weighted5m{{instance="{machine}"}}')}
    [ipc] = server.query(f'instance:pmu_instructions_per_cycle:ratio_rate5m{{instance="{machine}"}}')
    expected = {row["series"]: row["value"] for row in whole.metrics
                if not re.search("^pmu_vendor_|_per_second$|_total$", row["series"])}
    assert recorded | {"pmu_instructions_per_cycle": ipc.value} == pytest.approx(expected, rel=1e-3), machine


def check_no_node_is_lost(server, machine, scrape):
    for family in ("pmu_breakdown_ratio", "pmu_breakdown_cycles_per_instruction"):
        recorded = server.query(f'last_over_time(instance:pmu_ratio_part:sum{{metric="{family}"}}[1m])')
        names = {sample.labels["name"] for sample in recorded if sample.labels["instance"] == machine}
        assert names == {sample.labels["name"] for sample in scrape.find(family)}, machine


def test_rules_and_dashboards_on_a_mixed_fleet(pmu, prometheus, tmp_path):
    machines = {name: pmu.on(name, cores=2) for name in SCOPES}
    exporters = {name: machine.serve(f"{GROUPS},energy", f"--scope={SCOPES[name]}", interval="1s")
                 for name, machine in machines.items()}
    server = start_shipped(prometheus, tmp_path, exporters)
    wholes = {name: machines[name].once(GROUPS, "--scope=system") for name in SCOPES if name != "alderlake"}
    for record in ("job:pmu_instructions_per_cycle:ratio_rate5m", "job:pmu_ratio:weighted5m"):
        server.wait_for(f"count(group by (job) (count_over_time({record}[1m]) >= 3)) == {len(SCOPES)}")
    scrapes = {name: exporter.wait_for("pmu_cycles_total") for name, exporter in exporters.items()}

    for query in queries("fleet") + queries("host"):
        assert check_answers_where_it_can(server, query, scrapes), f"no machine has the series of {query}"
    for query in queries("fleet"):
        server.wait_for(query.filled())
    check_rules(server)
    for name, whole in wholes.items():
        check_weighted_ratios(server, name, whole)
    for name, scrape in scrapes.items():
        check_no_node_is_lost(server, name, scrape)
    assert variable_values(server, "host") == {"job": set(SCOPES), "instance": set(SCOPES)}

    [stack] = server.query(" + ".join(query.filled() for query in queries("fleet") if query.panel == "Top-down"))
    assert stack.value == pytest.approx(1, abs=1e-3)
    nodes = find_query("host", "Vendor's top-down, level $level").run(server, instance="alderlake", level="2")
    assert {node.labels["core_type"] for node in nodes if node.labels["name"] == "tma_core_bound"} == {"core", "atom"}
    [hybrid] = find_query("host", "IPC").run(server, instance="alderlake")
    instructions, cycles = (scrapes["alderlake"].total(f"pmu_{name}_per_second") for name in ("instructions", "cycles"))
    assert hybrid.value == pytest.approx(instructions / cycles, rel=1e-3)


def test_workloads_dashboard_on_real_cgroups(pmu, prometheus, tmp_path):
    """The simulated machines cannot count cgroups, so this has only software events."""
    hierarchy = find_hierarchy()
    if hierarchy is None or not can_count_cpus():
        pytest.skip("needs the privilege to make cgroups and to count whole CPUs")
    with own_cgroups(hierarchy) as tree:
        tree.make("idle")
        tree.start("napping", sys.executable, "-Sc", "import time\nwhile True: time.sleep(0.02)")
        cgroups = {"match": [f"{tree.name}/*"], "groups": ["scheduler"]}
        exporter = pmu.serve(config={"groups": ["scheduler"], "cgroups": cgroups})
        server = start_shipped(prometheus, tmp_path, {"here": exporter})
        server.wait_for("count(count_over_time(pmu_cgroup_context_switches_total[1m]) >= 3) == 2")
        scrapes = {"here": exporter.wait_for("pmu_cgroup_context_switches_total")}
        for query in queries("workloads"):
            check_answers_where_it_can(server, query, scrapes)
        rates = {line.labels["workload"]: line.value
                 for line in find_query("workloads", "Most context switches").run(server)}
        assert rates.keys() == {tree.label("idle"), tree.label("napping")}
        assert rates[tree.label("idle")] == 0 < rates[tree.label("napping")]
        assert variable_values(server, "workloads")["instance"] == {"here"}


# Labels, then cycles, instructions, LLC misses per instruction, and the backend and frontend shares.
CONTAINERS = [
    ('instance="a",namespace="shop",pod="web",container="app"', 300, 600, 0.001, 0.2, 0.4),
    ('instance="a",namespace="shop",pod="web",container="proxy"', 100, 200, 0.005, 0.4, 0.2),
    ('instance="a",slurm_job="42"', 200, 100, 0.02, 0.6, 0.1),
    ('instance="a",cgroup="/cron"', 30, 30, 0.004, 0.5, 0.1),
    ('instance="b",cgroup="/cron"', 10, 30, 0.002, 0.1, 0.1),
]


def synthetic_series():
    series = {'pmu_exporter_cgroups_watched{instance="a"}': "4x8", 'pmu_exporter_cgroups_watched{instance="b"}': "1x8",
              'pmu_exporter_cgroups_over_limit{instance="a"}': "3x8"}
    series |= {f'pmu_window_seconds_total{{instance="{host}"}}': "1000+15x8" for host in "ab"}
    for labels, cycles, instructions, misses, backend, frontend in CONTAINERS:
        rates = {"cycles": cycles, "instructions": instructions, "topdown_slots": 4 * cycles,
                 "context_switches": cycles // 10, "page_faults": 1}
        gauges = {f"{name}_per_second": rate for name, rate in rates.items()} | {
            "llc_misses_per_instruction": misses, "l2_misses_per_instruction": 2 * misses,
            "topdown_backend_bound_ratio": backend, "topdown_frontend_bound_ratio": frontend,
            "topdown_bad_speculation_ratio": 0.1, "topdown_retiring_ratio": 0.9 - backend - frontend}
        series |= {f"pmu_cgroup_{name}{{{labels}}}": f"{value}x8" for name, value in gauges.items()}
        series |= {f"pmu_cgroup_{name}_total{{{labels}}}": f"1000+{15 * rate}x8" for name, rate in rates.items()}
    series['pmu_cgroup_topdown_smt_contention_ratio{instance="a",slurm_job="42"}'] = "0.08x8"
    return [{"series": name, "values": values} for name, values in series.items()]


def of_workloads(*values):
    return {f'workload="{name}"': value for name, value in zip(("shop/web", "job 42", "/cron"), values)}


TABLE = "Workloads, busiest first"
# The graphs are asked for two lines, which leaves out /cron.
SYNTHETIC_ANSWERS = {
    ("Cgroups counted", "A"): {"": 5},
    ("Cgroups left out", "A"): {"": 3},
    (TABLE, "A"): of_workloads(400, 200, 40),
    (TABLE, "B"): of_workloads(2, 0.5, 1.5),
    (TABLE, "C"): {'workload="shop/web",bottleneck="frontend bound"': 0.35,
                   'workload="job 42",bottleneck="backend bound"': 0.6,
                   'workload="/cron",bottleneck="backend bound"': 0.4},
    (TABLE, "D"): of_workloads(4, 40, 6),
    (TABLE, "E"): of_workloads(2, 20, 3),
    (TABLE, "F"): of_workloads(40, 20, 4),
    (TABLE, "G"): of_workloads(2, 1, 2),
    ("Cycles", "A"): of_workloads(400, 200),
    ("Instructions per cycle", "A"): of_workloads(2, 0.5),
    ("LLC misses per 1000 instructions", "A"): of_workloads(2, 20),
    ("Backend bound", "A"): of_workloads(0.25, 0.6),
    ("Top-down", "A"): {"": 0.275},
    ("Top-down", "B"): {"": 0.369},
    ("Top-down", "C"): {"": 0.256},
    ("Top-down", "D"): {"": 0.1},
    ("Top-down", "E"): {"": 0.025},
    ("Most context switches", "A"): of_workloads(40, 20),
}


def check_known_answers(folder, series, answers):
    """`answers` maps each query to the value for each set of labels."""
    checks = [{"expr": f"round({query}, 0.001)", "eval_time": "2m",
               "exp_samples": [{"labels": f"{{{labels}}}", "value": value} for labels, value in answer.items()]}
              for query, answer in answers.items()]
    test = {"rule_files": [str(PROMETHEUS / "rules.yml")], "evaluation_interval": "15s",
            "tests": [{"interval": "15s", "input_series": series, "promql_expr_test": checks}]}
    (folder / "test.yml").write_text(yaml.safe_dump(test))
    promtool("test", "rules", folder / "test.yml")


def test_workloads_dashboard_on_known_series(tmp_path):
    answers = {query.filled(top="2"): SYNTHETIC_ANSWERS[query.panel, query.letter] for query in queries("workloads")}
    answers[find_query("workloads", TABLE).filled(namespace="shop")] = of_workloads(400)
    check_known_answers(tmp_path, synthetic_series(), answers)


def test_rates_are_exact_when_windows_and_scrapes_are_out_of_step(tmp_path):
    """Windows of 22.5 s under scrapes of 15 s. The plain rate over the last 85 s is 10% too low."""
    seconds = [900 + 22.5 * (2 * step // 3) for step in range(9)]

    def counter(name, labels, rate, first=0, end=len(seconds)):
        values = [str(rate * time) if first <= step < end else "_" for step, time in enumerate(seconds)]
        return {"series": f"pmu_{name}_total{{{labels}}}", "values": " ".join(values)}

    series = [
        counter("window_seconds", 'instance="a"', 1),
        counter("cgroup_cycles", 'instance="a",namespace="shop",pod="web"', 100),
        # The exporter's own pod is replaced, and so is a label of its target.
        counter("window_seconds", 'instance="b",namespace="monitoring",pod="old"', 1, end=5),
        counter("window_seconds", 'instance="b",namespace="monitoring",pod="new"', 1, first=5),
        counter("cgroup_cycles", 'instance="b",namespace="monitoring",pod="old",cgroup="/cron"', 40, end=5),
        counter("cgroup_cycles", 'instance="b",namespace="monitoring",pod="new",cgroup="/cron"', 40, first=5),
    ]
    query = find_query("workloads", TABLE)
    check_known_answers(tmp_path, series, {
        query.filled(__range="85s"): {'workload="shop/web"': 100, 'workload="/cron"': 40},
        query.filled(__range="85s", namespace="shop"): {'workload="shop/web"': 100},
    })


def test_a_cgroup_that_comes_or_goes_counts_for_its_part_of_the_range(tmp_path):
    """Each has 100 cycles a second for about half of the range."""
    series = [{"series": 'pmu_window_seconds_total{instance="a"}', "values": "1000+15x8"},
              {"series": 'pmu_cgroup_cycles_total{instance="a",cgroup="/gone"}', "values": "9000+1500x3 stale"},
              {"series": 'pmu_cgroup_cycles_total{instance="a",cgroup="/new"}', "values": "_x5 1500+1500x3"}]
    query = find_query("workloads", TABLE).filled(__range="2m")
    # Prometheus places a series' first and last moments to within half a scrape.
    check_known_answers(tmp_path, series, {f"round({query}, 25)": {'workload="/gone"': 50, 'workload="/new"': 50}})


def test_a_slow_host_is_compared_with_its_own_model(tmp_path):
    series = []
    for host, model, instructions in [("a", "x", 200), ("b", "x", 220), ("slow", "x", 100), ("other", "y", 50)]:
        series += [{"series": f'pmu_cpu_info{{instance="{host}",model_name="{model}"}}', "values": "1x8"},
                   {"series": f'pmu_instructions_total{{instance="{host}"}}', "values": f"1000+{instructions}x8"},
                   {"series": f'pmu_cycles_total{{instance="{host}"}}', "values": "1000+100x8"}]
    against_peers = {'instance="a"': 1, 'instance="b"': 1.1, 'instance="slow"': 0.5, 'instance="other"': 1}
    query = find_query("fleet", "Hosts, slowest first").filled()
    check_known_answers(tmp_path, series, {query: against_peers})


def test_the_config_is_valid_and_the_rules_pass_their_tests():
    promtool("check", "config", PROMETHEUS / "prometheus.yml")
    promtool("test", "rules", PROMETHEUS / "rules.test.yml", PROMETHEUS / "alerts.test.yml")


def test_the_dashboards_are_what_their_source_writes(tmp_path):
    subprocess.run([sys.executable, "-B", GRAFANA / "source/generate.py", tmp_path], check=True)
    written = {path.stem: json.loads(path.read_text()) for path in tmp_path.iterdir()}
    assert written == DASHBOARDS, "run config/grafana/source/generate.py"


@pytest.mark.parametrize("name", DASHBOARDS)
def test_each_panel_explains_itself_and_uses_only_its_dashboards_variables(name):
    dashboard = DASHBOARDS[name]
    for panel in dashboard["panels"]:
        assert panel["type"] == "row" or panel["description"].endswith("."), panel["title"]
    used = set(re.findall(r"\$\{?([a-z]\w*)", json.dumps(dashboard)))
    assert used == {variable["name"] for variable in dashboard["templating"]["list"]}


def test_the_compose_file_stays_on_loopback_and_finds_its_files(pmu):
    services = yaml.safe_load((GRAFANA / "compose.yaml").read_text())["services"]
    for service in services.values():
        assert all(port.startswith("127.0.0.1:") for port in service["ports"])
        sources = [volume.partition(":")[0] for volume in service["volumes"]]
        assert all((GRAFANA / source).exists() for source in sources if source.startswith("."))
    pmu.run("check-config", config=GRAFANA / "compose/pmu-exporter.yaml")
