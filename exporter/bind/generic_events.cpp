#include "bind/generic_events.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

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
      {"bpf-output",
       kSoftware,
       PERF_COUNT_SW_BPF_OUTPUT,
       {},
       "Carries the output of BPF programs; counts nothing"},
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

// perf's words for the parts of a cache event's name. Each list's position is its number in the ABI.
using Spellings = std::vector<std::vector<std::string_view>>;

// Removes the longest of the words, with the hyphen before it, and returns its number.
std::optional<uint64_t> take_part(std::string_view& rest, const Spellings& spellings) {
  std::optional<uint64_t> found;
  size_t longest = 0;
  for (uint64_t number = 0; number < spellings.size(); ++number) {
    for (const std::string_view word : spellings[number]) {
      const size_t length = word.size() + 1;
      if (length <= longest || !rest.starts_with('-') || !rest.substr(1).starts_with(word)) continue;
      if (rest.size() > length && rest[length] != '-') continue;
      found = number;
      longest = length;
    }
  }
  rest.remove_prefix(longest);
  return found;
}

// CACHE[-OPERATION][-RESULT], with the last two in any order. Without them it means loads, and all accesses.
std::optional<uint64_t> cache_config(const std::string& lower_name) {
  static const Spellings kCaches{{"l1-dcache", "l1-d", "l1d", "l1-data"},
                                 {"l1-icache", "l1-i", "l1i", "l1-instruction"},
                                 {"llc", "l2"},
                                 {"dtlb", "d-tlb", "data-tlb"},
                                 {"itlb", "i-tlb", "instruction-tlb"},
                                 {"branch", "branches", "bpu", "btb", "bpc"},
                                 {"node"}};
  static const Spellings kOperations{{"load", "loads", "read"},
                                     {"store", "stores", "write"},
                                     {"prefetch", "prefetches", "speculative-read", "speculative-load"}};
  static const Spellings kResults{{"refs", "reference", "ops", "access"}, {"misses", "miss"}};
  const std::string parts = "-" + lower_name;
  std::string_view rest = parts;
  const std::optional<uint64_t> cache = take_part(rest, kCaches);
  if (!cache) return std::nullopt;
  std::optional<uint64_t> operation = take_part(rest, kOperations);
  const std::optional<uint64_t> result = take_part(rest, kResults);
  if (!operation) operation = take_part(rest, kOperations);
  if (!rest.empty()) return std::nullopt;
  return *cache | operation.value_or(0) << 8 | result.value_or(0) << 16;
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
  const std::string lower = to_lower(name);
  if (const auto found = kByName.find(lower); found != kByName.end()) return found->second;
  const std::optional<uint64_t> config = cache_config(lower);
  return config ? find_generic_event(PERF_TYPE_HW_CACHE, *config) : nullptr;
}

const GenericEvent* find_generic_event(uint64_t type, uint64_t config) {
  const auto found = std::ranges::find_if(generic_events(), [&](const GenericEvent& event) {
    return event.type == type && event.config == config;
  });
  return found == generic_events().end() ? nullptr : &*found;
}

}  // namespace pmu
