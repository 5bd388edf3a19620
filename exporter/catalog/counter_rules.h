#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "catalog/rows.h"

namespace pmu {

// Sets of counters are bits: the general ones from 0, and those that count one thing only from 32.
using CounterMask = uint64_t;
inline constexpr int kFirstFixedCounter = 32;
inline constexpr CounterMask kGeneralCounters = (CounterMask{1} << kFirstFixedCounter) - 1;

struct BitPattern {
  uint64_t value = 0;
  uint64_t mask = ~uint64_t{0};

  bool matches(uint64_t config) const { return (config & mask) == value; }
};

// A register that the events of a group share: they can hold only so many different values in it.
struct SharedRegister {
  std::string name;
  size_t word = 0;  // The value is these bits of this config word.
  uint64_t bits = 0;
  size_t copies = 1;
};

// What some events of a PMU need in order to run.
struct CounterRule {
  std::vector<BitPattern> events;
  std::optional<CounterMask> counters;
  bool takes_pair = false;  // It occupies the next counter too.
  bool is_moved = false;    // It gets to its fixed counter only if the driver moves it there.
  bool add_up_to_leader = false;
  std::vector<uint64_t> follows;  // The anchors that count nearly the same, the nearest first.
  std::optional<SharedRegister> shared;
  // The group's leader must be the event with the masked bits of its config replaced by these.
  std::optional<BitPattern> leader;

  bool covers(uint64_t config) const;
};

// What is known about a kind of PMU before the kernel is asked. Events are raw configs.
struct PmuRules {
  std::optional<int> general_counters;
  std::optional<uint64_t> probe;     // Runs on any general counter and on no other.
  std::optional<uint64_t> watchdog;  // What the NMI watchdog counts.
  std::optional<uint64_t> clock;     // Always counts; it shows whether the driver keeps the boxes apart.
  std::vector<uint64_t> anchors;     // Events that follow how busy the CPU is, the best first.
  std::vector<CounterRule> rules;

  // The event that must lead the group of this one, if any.
  std::optional<uint64_t> leader_of(uint64_t config) const;
};

// From rows of events/counters.json.
PmuRules rules_of_rows(const std::vector<const Row*>& rows);

}  // namespace pmu
