#include "settings/config.h"

#include <doctest/doctest.h>

#include "base/files.h"
#include "base/text.h"
#include "messages.h"

namespace pmu {
namespace {

using namespace std::chrono_literals;
using test::Containing;

// Such as "core cache@cpu".
std::string summarize(const std::vector<Choice>& choices) {
  std::vector<std::string> words;
  for (const Choice& choice : choices) {
    words.push_back(choice.name);
    if (choice.scope) words.back().append("@").append(to_string(*choice.scope));
  }
  return join(words, " ");
}

Selection select(const std::string& text) {
  return parse_config(text, "f").selection;
}

std::string error_of(const std::string& text) {
  return test::input_error_of([&] { parse_config(text, "f"); });
}

TEST_CASE("an empty config and the shipped one give the defaults") {
  for (const std::string& text : {std::string(), std::string("groups:\ncgroups:\n"),
                                  read_file(PMU_TEST_SOURCE_DIR "/config/pmu-exporter.yaml").value()}) {
    const Job job = parse_config(text, "f");
    CHECK(summarize(job.selection.groups) == "core topdown cache branch dram interconnect scheduler");
    CHECK(job.selection.interval == 15s);
    CHECK(job.selection.scope == Scope::socket);
    CHECK(job.selection.exclude_cpus.empty());
    CHECK_FALSE(job.selection.spare_counters);
    CHECK(job.selection.events.empty());
    CHECK(job.selection.metrics.empty());
    CHECK(job.selection.other_subjects.empty());
    CHECK_FALSE(job.cgroups);
  }
  CHECK(select("groups: []").groups.empty());
}

TEST_CASE("every key is read") {
  const Job job = parse_config(R"(groups:
  - vendor:transaction
  - {name: cache, scope: cpu}
Interval: 1m30s
SCOPE: Numa_Node
exclude_cpus: 2-4, 10
spare_counters: 0
events:
  - sched:sched_switch
  - {name: cycles, scope: core}
metrics:
  - name: ipc
    expr: 1 / metric:cpi
    unit: per_cycle
    help: Instructions per cycle.
    scope: system
cgroups:
  match: [kubernetes, "system.slice/*.service"]
  groups: cache
  limit: 50
  mode: Kernel
)",
                               "f");
  const Selection& selection = job.selection;
  CHECK(summarize(selection.groups) == "vendor:transaction cache@cpu");
  CHECK(selection.groups[1].origin == "f:3");
  CHECK(selection.interval == 90s);
  CHECK(selection.scope == Scope::numa_node);
  CHECK(selection.exclude_cpus == CpuList{2, 3, 4, 10});
  CHECK(selection.spare_counters == 0);
  CHECK(summarize(selection.events) == "sched:sched_switch cycles@core");
  const CustomMetric& metric = selection.metrics.at(0);
  CHECK(join({metric.name, metric.expr, metric.unit, metric.help, metric.origin}, "|") ==
        "ipc|1 / metric:cpi|per_cycle|Instructions per cycle.|f:13");
  CHECK(metric.scope == Scope::system);
  CHECK(summarize(selection.other_subjects.at(0).groups) == "cache");
  CHECK(job.cgroups == CgroupSettings{.match = {"kubernetes", "system.slice/*.service"},
                                      .limit = 50,
                                      .mode = CgroupMode::kernel});
}

TEST_CASE("a list can be typed in any of the usual ways") {
  for (const char* text : {"groups: [core, cache]", "groups: core, cache", "groups: core,cache,",
                           "groups:\n- core\n-\n- ' cache '", R"({"groups": ["core", {"name": "cache"}]})"}) {
    CAPTURE(text);
    CHECK(summarize(select(text).groups) == "core cache");
  }
  for (const char* text : {"exclude_cpus: [1, 3-4]", "exclude_cpus: '4,3,1'", "exclude_cpus:\n- 1\n- 3-4"}) {
    CHECK(select(text).exclude_cpus == CpuList{1, 3, 4});
  }
  CHECK(select("metrics: {name: a, expr: cycles}").metrics.size() == 1);
  CHECK(summarize(select("cgroups: {match: slurm}").other_subjects.at(0).groups) == "core scheduler");
}

TEST_CASE("the commas inside an event are part of it") {
  for (const char* text :
       {"events:\n- cpu/event=0x3c,umask=0,edge/k\n- cycles",
        "events: [cpu/event=0x3c,umask=0,edge/k, cycles]",
        "events: [cpu/event=0x3c, umask=0, edge/k, cycles]",
        "events: ['cpu/event=0x3c,umask=0,edge/k', cycles]", "events: cpu/event=0x3c,umask=0,edge/k,cycles",
        "events: [{name: cpu/event=0x3c,umask=0,edge/k}, cycles]"}) {
    CAPTURE(text);
    CHECK(summarize(select(text).events) == "cpu/event=0x3c,umask=0,edge/k cycles");
  }
  CHECK(summarize(select("events: {name: cpu/a=1,b=2/, scope: cpu}").events) == "cpu/a=1,b=2/@cpu");
}

TEST_CASE("a mistake is reported with its line and cause") {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"\ngroup: core", "f:2: unknown key 'group' (did you mean 'groups'?)"},
      {"scope: sockets", "f:1: unknown scope 'sockets' (did you mean 'socket'?)"},
      {"interval: 15", "f:1: the interval must be a time with its unit"},
      {"interval: 99ms", "f:1: the interval must be from 100ms to 24h"},
      {"interval: [1s]", "f:1: 'interval' takes a single value"},
      {"exclude_cpus: 7-2", "f:1: '7-2' is no list of CPUs"},
      {"spare_counters: -1", "f:1: 'spare_counters' must be a whole number"},
      {"groups:\n- core\n- {scope: cpu}", "f:3: 'name' is missing under 'groups'"},
      {"groups:\n- {name: core, scop: cpu}", "f:2: unknown key 'scop'"},
      {"groups:\n- [core]", "f:2: 'groups' takes a single value"},
      {"metrics:\n- ipc", "f:2: 'metrics' must hold 'key: value' pairs"},
      {"metrics:\n- name: a", "f:2: 'expr' is missing"},
      {"metrics:\n- name: a\n  expr: cycles / #num_cpus", "f:3: the formula 'cycles /' ends too early; put"},
      {"metrics:\n- name: a\n  expr: [cycles]", "f:3: 'expr' takes a single value"},
      {"cgroups: true", "f:1: 'cgroups' must hold 'key: value' pairs"},
      {"cgroups: {limit: 5}", "f:1: 'match' is missing"},
      {"cgroups: {match: []}", "f:1: 'match' is empty"},
      {"cgroups: {match: ../etc}", "must stay below the cgroup root"},
      {"cgroups: {match: a, groups: []}", "f:1: 'groups' is empty"},
      {"cgroups: {match: a, groups: {name: core, scope: cpu}}", "take no scope"},
      {"cgroups: {match: a, mode: ebpf}", "(did you mean 'bpf'?)"},
  };
  for (const auto& mistake : mistakes) CHECK(error_of(mistake.first) == Containing(mistake.second));
}

TEST_CASE("a list has a limit on its entries") {
  std::string names;
  for (size_t count = 0; count < kMostListEntries; ++count) names += "a,";
  CHECK(select("groups: " + names).groups.size() == kMostListEntries);
  CHECK(error_of("groups: " + names + "a") == Containing("limit of 10000 entries"));
  CHECK(error_of("events: [" + names + "a]") == Containing("limit of 10000 entries"));
}

}  // namespace
}  // namespace pmu
