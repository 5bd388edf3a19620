"""What users can rely on in a binary. As a script, it records that of $PMU_EXPORTER in released/.

A *case* is one way to run the binary, a *subject* is a series, a JSON field, an endpoint or a command line, and a
*trait* is one thing that holds for it: a type, a label or a status.
"""

import json
import shlex
import socket
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from cgroup_tree import CgroupTree, find_hierarchy, own_cgroups

from harness import MACHINES, Exporter, Program, Scrape

RELEASED = Path(__file__).resolve().parent / "released"
CONFIGS = RELEASED / "configs"


class Fact(NamedTuple):
    case: str
    subject: str
    trait: str


PORTABLE_GROUPS = "core topdown cache branch tlb dram interconnect transaction energy scheduler".split()
SELECTIONS: dict[str, dict[str, Any]] = {
    "default": {},
    "portable": {"groups": PORTABLE_GROUPS, "scope": "system", "interval": "1s"},
    "vendor": {"groups": ["vendor:all"]},
    "scope cpu": {"scope": "cpu"},
    "events and formulas": {
        "groups": [],
        "events": ["instructions:u", "r11", "page-faults", "task-clock", {"name": "cycles", "scope": "core"}],
        "metrics": [
            {"name": "cpi", "expr": "1 / metric:instructions_per_cycle", "unit": "ratio", "help": "Cycles each."},
            {"name": "Faults", "expr": "page\\-faults", "scope": "system"},
            {"name": "cycles_per_cpu", "expr": "cycles / #num_cpus"},
        ],
    },
}
# Queries select by these labels' values, which do not depend on the machine's size.
NAMING_LABELS = ("core_type", "event", "pmu", "unit")
# Those that every selection has, or that only tell of what is missing. One case holds them for all.
OWN_SERIES = ("pmu_exporter_", "pmu_window_", "pmu_cpu_info", "pmu_metric_unavailable", "process_")

COMMAND_LINES = """
    --version
    --help
    -h
    --no-such-flag
    no-such-command
    check-config --config.file=$CONFIGS/memory.yaml
    --config.file $CONFIGS/memory.yaml check-config
    check-config --config.file=$FOLDER/absent.yaml
    check-config --groups=core,TopdownL2 --groups=IPC,vendor:transaction,cpi_breakdown
    check-config --groups=
    check-config --groups=no_such_group
    check-config --scope=system --scope=socket --scope=die --scope=numa_node --scope=l3 --scope=core --scope=cpu
    check-config --scope=galaxy
    check-config --interval=100ms
    check-config --interval=1m30s
    check-config --interval=24h
    check-config --interval=soon
    check-config --web.listen-address=127.0.0.1:0 --web.listen-address=[::1]:0 --web.telemetry-path=/pmu
    check-config --web.config.file=$FOLDER/web.yaml
    check-config --web.config.file=$FOLDER/absent.yaml
    check-config --path.cgroupfs=$FOLDER --path.container-logs=$FOLDER --path.pause-dir=$FOLDER/absent
    check-config --path.tables= --path.pause-dir=
    check-config --path.tables=$FOLDER/absent
    check-config --log.level=debug --log.level=info --log.level=warn --log.level=error --log.format=text
    list --format=table
    list groups
    list metrics TopdownL2
    list events l2_rqsts.*
    list --format=prometheus
    explain topdown pmu_dram_read_bytes_per_second
    explain no_such_metric
    once --interval=100ms --output=$FOLDER/table.txt
    once --interval=100ms --format=prometheus
    once --interval=100ms --groups=cpi_breakdown
    once -- true
    once -- sh -c 'exit 7'
    once -- sh -c 'kill -TERM $$'
    once -- $FOLDER/absent
    once -- $FOLDER/web.yaml
    probe --web.listen-address=$SERVER
    probe --web.listen-address=$CLOSED_PORT
    serve --web.listen-address=$SERVER --path.pause-dir=
"""
JSON_COMMANDS = (
    "once --interval=100ms --groups=core,cpi_breakdown,tma_info_system_core_frequency",
    "once --groups=core,dram -- true",
    "list",
    "list events",
    "explain --groups=core,tlb,dram,TopdownL3,cpi_breakdown,tma_info_system_core_frequency",
)
JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


def series_facts(case: str, scrape: Scrape, wanted: Callable[[str], bool]) -> Iterator[Fact]:
    for sample in scrape.samples:
        if wanted(sample.name):
            yield Fact(case, sample.name, scrape.types.get(sample.name, "untyped"))
            for label, value in sample.labels.items():
                yield Fact(case, sample.name, f"{label}={value}" if label in NAMING_LABELS else f"{label}=")


def json_facts(case: str, value: Any, path: str = "$") -> Iterator[Fact]:
    """A null says only that the field is there."""
    yield Fact(case, path, "present")
    if value is not None:
        yield Fact(case, path, JSON_TYPES[type(value)])
    if isinstance(value, dict):
        for key, member in value.items():
            yield from json_facts(case, member, f"{path}.{key}")
    elif isinstance(value, list) and not path.endswith(".capabilities"):  # Those depend on who runs the test.
        for element in value:
            yield from json_facts(case, element, f"{path}[]")


def is_measured(series: str) -> bool:
    return not series.startswith(OWN_SERIES)


def fresh_window(exporter: Exporter) -> Scrape:
    return exporter.wait_for("pmu_metric_coverage_ratio")


def served_series(exporters: dict[str, Exporter]) -> Iterator[Fact]:
    for case, exporter in exporters.items():
        yield from series_facts(case, fresh_window(exporter), is_measured)


def observe_machine(machine: str, pmu: Program) -> Iterator[Fact]:
    program = pmu.on(machine)
    return served_series({case: program.serve(config=config) for case, config in SELECTIONS.items()})


def observe_configs(pmu: Program) -> Iterator[Fact]:
    """The example configs. An empty folder stands for the cgroups, which observe_cgroups covers."""
    no_cgroups = tempfile.mkdtemp(dir=pmu.folder)
    for path in sorted(CONFIGS.glob("*.yaml")):
        yield Fact(path.name, "check-config", f"exit={pmu.run('check-config', config=path, status=None).returncode}")
        yield from served_series({
            f"{path.name} on {machine}":
                pmu.on(machine).serve("--interval=200ms", f"--path.cgroupfs={no_cgroups}", config=path)
            for machine in ("sapphirerapids-2s", "amdzen4-2s")})


def observe_json(pmu: Program) -> Iterator[Fact]:
    program = pmu.on("sapphirerapids-2s")
    for command in JSON_COMMANDS:
        yield from json_facts(command, json.loads(program.run("--format=json", *command.split()).stdout))
    log = program.run("check-config", "--log.format=json", "--groups=no_such_group", status=None).stderr
    yield from json_facts("--log.format=json", json.loads(log.splitlines()[-1]))


def observe_service(pmu: Program) -> Iterator[Fact]:
    exporter = pmu.on("skylakex-2s").serve("--groups=core,cpi_breakdown", interval="1h")  # So that it stays ready.
    yield from series_facts("own series", fresh_window(exporter), lambda series: not is_measured(series))
    moved = pmu.on("skylakex-2s", unprivileged=True).serve("--web.telemetry-path=/pmu")
    for case, server in (("counting", exporter), ("without permission, at /pmu", moved)):
        for path in ("/", "/metrics", "/pmu", "/-/healthy", "/-/ready"):
            response = server.get(path)
            yield Fact(case, path, f"status={response.status}")
            yield Fact(case, path, response.headers.get_content_type())
    yield Fact("counting", "SIGTERM", f"exit={exporter.stop()}")


def observe_command_lines(pmu: Program) -> Iterator[Fact]:
    program = pmu.on("skylakex-2s")
    (pmu.folder / "web.yaml").write_text("http_server_config: {http2: false}\n")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        places = {"$CONFIGS": CONFIGS, "$FOLDER": pmu.folder, "$SERVER": program.serve().address,
                  "$CLOSED_PORT": f"127.0.0.1:{closed.getsockname()[1]}"}
        for line in map(str.strip, COMMAND_LINES.strip().splitlines()):
            words = shlex.split(line)
            for name, place in places.items():
                words = [word.replace(name, str(place)) for word in words]
            yield Fact("command lines", line, f"exit={program.run(*words, status=None).returncode}")


def observe_cgroups(tree: CgroupTree, pmu: Program) -> Iterator[Fact]:
    """On the real kernel, so only the series of software events. The tree stands for the root."""
    container = "1a" * 32
    tree.make("system.slice/cron.service", "system.slice/slurmstepd.scope/job_42", f"kubepods/pod12-34/{container}")
    logs = Path(tempfile.mkdtemp(dir=pmu.folder))
    (logs / f"web-0_shop_app-{container}.log").symlink_to("app/0.log")
    flags = (f"--path.cgroupfs={tree.folder}", f"--path.container-logs={logs}")
    config = {"groups": [], "cgroups": {"match": ["kubernetes", "slurm", "system.slice/*.service"],
                                        "groups": ["scheduler"], "limit": 10, "mode": "kernel"}}

    exporter = pmu.serve(*flags, config=config)
    scrape = exporter.scrape_until(lambda scrape: len(scrape.find("pmu_cgroup_page_faults_per_second")) == 3)
    yield from series_facts("series", scrape, lambda series: "cgroup" in series or "bpf" in series)
    yield from json_facts("once", pmu.once(*flags, config=config).json["metrics"], "$.metrics")
    explanation = json.loads(pmu.run("explain", "--format=json", *flags, config=config).stdout)
    yield from json_facts("explain", explanation["cgroups"], "$.cgroups")


Observer = Callable[[Program], Iterable[Fact]]
OBSERVERS: dict[str, Observer] = {
    "command-lines": observe_command_lines, "configs": observe_configs, "json": observe_json,
    "service": observe_service,
} | {machine: partial(observe_machine, machine) for machine in MACHINES}


def load(name: str) -> set[Fact]:
    cases = yaml.load((RELEASED / f"{name}.yaml").read_text(), yaml.CSafeLoader)
    return {Fact(case, subject, trait) for case, groups in cases.items()
            for traits, subjects in groups.items() for subject in subjects for trait in traits.split()}


def save(name: str, facts: Iterable[Fact]) -> None:
    """Subjects with the same traits share a list, which keeps the file short."""
    traits: dict[tuple[str, str], list[str]] = defaultdict(list)
    for fact in sorted(set(facts)):
        traits[fact.case, fact.subject].append(fact.trait)
    cases: dict[str, dict[str, list[str]]] = {}
    for (case, subject), its_traits in traits.items():
        cases.setdefault(case, {}).setdefault(" ".join(its_traits), []).append(subject)
    (RELEASED / f"{name}.yaml").write_text(yaml.safe_dump(cases, default_flow_style=None, width=100))


def main() -> None:
    hierarchy = find_hierarchy()
    if hierarchy is None:
        raise SystemExit("recording needs the privilege to make cgroups")
    with tempfile.TemporaryDirectory() as folder, own_cgroups(hierarchy) as tree:
        for name, observe in (OBSERVERS | {"cgroups": partial(observe_cgroups, tree)}).items():
            pmu = Program(Path(tempfile.mkdtemp(dir=folder)))
            try:
                save(name, observe(pmu))
            finally:
                for exporter in pmu.started:
                    exporter.stop()


if __name__ == "__main__":
    main()
