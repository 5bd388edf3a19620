#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cerrno>

#include "plan/planner.h"
#include "sources/subjects.h"

namespace pmu::test {

inline std::shared_ptr<const PmuLayout> layout_of(const std::map<std::string, std::string>& format,
                                                  const std::map<std::string, std::string>& events = {}) {
  auto layout = std::make_shared<PmuLayout>();
  for (const auto& [name, bits] : format) layout->format[name] = parse_format_field(bits).value();
  for (const auto& [name, terms] : events) layout->events[name] = {name, terms};
  return layout;
}

// Two Skylake-SP sockets of two cores with two threads each, and two memory channels on each socket.
inline Machine small_skylake() {
  static const auto kCatalog =
      std::make_shared<const Catalog>(CatalogRequest{.tables = PMU_TEST_TABLES,
                                                     .architecture = "x86",
                                                     .vendor = "GenuineIntel",
                                                     .cpu_ids = {{"", "GenuineIntel-6-55-4"}}});
  Machine machine{.catalog = kCatalog};
  machine.tracepoints = {{"sched:sched_switch", {.ids = {{"sched:sched_switch", 316}}}},
                         {"sched:hidden", {.error = EACCES}}};
  Host& host = machine.host;
  host.identity = {
      .architecture = "x86", .cpu_id = "GenuineIntel-6-55-4", .vendor = "GenuineIntel", .tsc_hertz = 2e9};
  host.topology.smt_active = true;
  for (int cpu = 0; cpu < 8; ++cpu) {
    host.topology.cpus.push_back({.number = cpu,
                                  .socket = cpu / 4,
                                  .numa_node = cpu / 2,
                                  .l3 = cpu / 4,
                                  .core = cpu / 2 % 2,
                                  .threads = 2});
  }
  const auto core = layout_of({{"event", "config:0-7"},
                               {"umask", "config:8-15"},
                               {"edge", "config:18"},
                               {"any", "config:21"},
                               {"inv", "config:23"},
                               {"cmask", "config:24-31"},
                               {"offcore_rsp", "config1:0-63"},
                               {"frontend", "config1:0-23"},
                               {"ldlat", "config1:0-15"}},
                              {{"cpu-cycles", "event=0x3c"}, {"instructions", "event=0xc0"}});
  host.pmus.push_back({.name = "cpu",
                       .kind = "cpu",
                       .role = PmuRole::core,
                       .type = 4,
                       .cpus = {0, 1, 2, 3, 4, 5, 6, 7},
                       .layout = core});
  const auto box = layout_of({{"event", "config:0-7"}, {"umask", "config:8-15"}}, {{"cycles", "event=0"}});
  for (const uint32_t channel : {0U, 1U}) {
    host.pmus.push_back({.name = "uncore_imc_" + std::to_string(channel),
                         .kind = "uncore_imc",
                         .role = PmuRole::shared,
                         .type = 10 + channel,
                         .cpus = {0, 4},
                         .layout = box});
  }
  return machine;
}

inline KernelFacts with_counters(int general) {
  return {.pmus = {{"cpu", {.general_counters = general}}}};
}

inline Selection selecting(const std::vector<std::string>& groups,
                           const std::vector<std::string>& formulas = {}) {
  Selection selection{.scope = Scope::system};
  for (const std::string& name : groups) selection.groups.push_back({name});
  for (const std::string& formula : formulas) {
    selection.metrics.push_back({.name = "m" + std::to_string(selection.metrics.size()), .expr = formula});
  }
  return selection;
}

inline Selection for_tasks(Selection selection) {
  selection.subject = kTasks;
  return selection;
}

inline const PlannedMetric& planned(const Plan& plan, const std::string& name) {
  const auto found =
      std::ranges::find(plan.metrics, name, [](const PlannedMetric& each) { return each.metric.name; });
  REQUIRE_MESSAGE(found != plan.metrics.end(), name);
  return *found;
}

inline Reason reason_of(const Plan& plan, const std::string& name) {
  return planned(plan, name).metric.unavailable.value_or(Unavailable{}).reason;
}

}  // namespace pmu::test
