#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/event.h"
#include "model/reason.h"

namespace pmu {

// An event's identity: the name of its counter set, and what it counts.
struct EventKey {
  std::string pmu;
  EventCode code;

  auto operator<=>(const EventKey&) const = default;
};

struct PmuFacts {
  std::optional<int> general_counters;
  int held_counters = 0;                          // Taken by someone else, beyond the NMI watchdog.
  uint64_t held_fixed_counters = 0;               // Likewise, as a CounterMask.
  std::map<EventCode, int> usable_counters;       // How many counters an event can use.
  std::vector<std::vector<EventCode>> conflicts;  // Events that the kernel will not take in one group.

  bool operator==(const PmuFacts&) const = default;
};

// What the kernel has taught us. It has the last word over tables and rules.
struct KernelFacts {
  std::map<EventKey, int> refusals;  // errno values.
  std::map<std::string, PmuFacts> pmus;
  bool must_exclude_guest = false;
  bool user_mode_only = false;  // A command is counted without the right to count the kernel.

  bool operator==(const KernelFacts&) const = default;
};

}  // namespace pmu
