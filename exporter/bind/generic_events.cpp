#include "bind/generic_events.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <array>
#include <map>

#include "base/text.h"

namespace pmu {
namespace {

std::vector<GenericEvent> make_generic_events() {
  constexpr uint32_t kHardware = PERF_TYPE_HARDWARE;
  constexpr uint32_t kSoftware = PERF_TYPE_SOFTWARE;
  std::vector<GenericEvent> events{
      {"cycles", kHardware, PERF_COUNT_HW_CPU_CYCLES, {"cpu-cycles", "cpu_cycles"}, "Core clock cycles"},
      {"instructions", kHardware, PERF_COUNT_HW_INSTRUCTIONS, {"inst_retired"}, "Retired instructions"},
      {"cache-references",
       kHardware,
       PERF_COUNT_HW_CACHE_REFERENCES,
       {},
       "Accesses to a cache that the driver chooses"},
      {"cache-misses",
       kHardware,
       PERF_COUNT_HW_CACHE_MISSES,
       {},
       "Misses in a cache that the driver chooses"},
      {"branches", kHardware, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, {"branch-instructions"}, "Retired branches"},
      {"branch-misses", kHardware, PERF_COUNT_HW_BRANCH_MISSES, {}, "Mispredicted branches"},
      {"bus-cycles", kHardware, PERF_COUNT_HW_BUS_CYCLES, {}, "Bus clock cycles"},
      {"stalled-cycles-frontend",
       kHardware,
       PERF_COUNT_HW_STALLED_CYCLES_FRONTEND,
       {"idle-cycles-frontend"},
       "Cycles stalled in the front end"},
      {"stalled-cycles-backend",
       kHardware,
       PERF_COUNT_HW_STALLED_CYCLES_BACKEND,
       {"idle-cycles-backend"},
       "Cycles stalled in the back end"},
      {"ref-cycles", kHardware, PERF_COUNT_HW_REF_CPU_CYCLES, {}, "Cycles at a fixed rate while not idle"},
      {"cpu-clock", kSoftware, PERF_COUNT_SW_CPU_CLOCK, {}, "Nanoseconds on the CPU's clock"},
      {"task-clock", kSoftware, PERF_COUNT_SW_TASK_CLOCK, {}, "Nanoseconds that a task ran"},
      {"page-faults", kSoftware, PERF_COUNT_SW_PAGE_FAULTS, {"faults"}, "Page faults"},
      {"context-switches", kSoftware, PERF_COUNT_SW_CONTEXT_SWITCHES, {"cs"}, "Context switches"},
      {"cpu-migrations",
       kSoftware,
       PERF_COUNT_SW_CPU_MIGRATIONS,
       {"migrations"},
       "Tasks moved to another CPU"},
      {"minor-faults", kSoftware, PERF_COUNT_SW_PAGE_FAULTS_MIN, {}, "Page faults that needed no I/O"},
      {"major-faults", kSoftware, PERF_COUNT_SW_PAGE_FAULTS_MAJ, {}, "Page faults that needed I/O"},
      {"alignment-faults",
       kSoftware,
       PERF_COUNT_SW_ALIGNMENT_FAULTS,
       {},
       "Unaligned accesses that the kernel handled"},
      {"emulation-faults",
       kSoftware,
       PERF_COUNT_SW_EMULATION_FAULTS,
       {},
       "Instructions that the kernel emulated"},
      {"dummy", kSoftware, PERF_COUNT_SW_DUMMY, {}, "Counts nothing"},
      {"cgroup-switches", kSoftware, PERF_COUNT_SW_CGROUP_SWITCHES, {}, "Context switches to another cgroup"},
  };

  // In the order of the ABI's enums. A config is cache | operation << 8 | is_miss << 16.
  constexpr std::array kCaches{"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
  constexpr std::array kAccesses{"loads", "stores", "prefetches"};
  constexpr std::array kMisses{"load-misses", "store-misses", "prefetch-misses"};
  for (uint64_t cache = 0; cache < kCaches.size(); ++cache) {
    for (uint64_t operation = 0; operation < kAccesses.size(); ++operation) {
      for (const uint64_t is_miss : {0, 1}) {
        const char* counted = (is_miss != 0 ? kMisses : kAccesses).at(operation);
        events.push_back({.name = fmt::format("{}-{}", kCaches.at(cache), counted),
                          .type = PERF_TYPE_HW_CACHE,
                          .config = cache | operation << 8 | is_miss << 16,
                          .description = "A generic cache event, if the driver maps it"});
      }
    }
  }
  return events;
}

}  // namespace

const std::vector<GenericEvent>& generic_events() {
  static const std::vector<GenericEvent> kEvents = make_generic_events();
  return kEvents;
}

const GenericEvent* find_generic_event(std::string_view name) {
  static const auto kByName = [] {
    std::map<std::string, const GenericEvent*> by_name;
    for (const GenericEvent& event : generic_events()) {
      by_name[to_lower(event.name)] = &event;
      for (const std::string& alias : event.aliases) by_name[alias] = &event;
    }
    return by_name;
  }();
  const auto found = kByName.find(to_lower(name));
  return found == kByName.end() ? nullptr : found->second;
}

}  // namespace pmu
