#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "catalog/counter_rules.h"
#include "model/event.h"
#include "model/kernel_facts.h"

namespace pmu {

// Indexes of events, the leader first. An index can repeat.
using Members = std::vector<size_t>;

struct ModelEvent {
  EventCode code;
  uint32_t listed_counters = 0;  // From the table; 0 for any.
};

struct CounterClaim {
  CounterMask counters = 0;  // Any one of these; 0 if it takes none.
  int choices = 0;           // How many they are.
  bool takes_pair = false;
  bool prefers_fixed = true;
};

// Which events of one kind of PMU can run at the same time.
class CounterModel {
 public:
  struct Setup {
    PmuRules rules;
    PmuFacts facts;
    uint32_t pmu_type = 0;
    std::optional<int> general_counters;  // None if we know of no limit.
    bool watchdog_is_on = false;
    int spare_counters = 0;
  };

  explicit CounterModel(Setup setup);

  // Returns its index, which is the old one for an equal event. Also adds the leader that it needs.
  size_t add(const ModelEvent& event);
  // To be called once all events are added.
  void avoid_known_conflicts();

  size_t size() const { return events_.size(); }
  const EventCode& code(size_t event) const { return events_[event].code; }
  bool is_leader(size_t event) const;
  std::optional<size_t> leader_of(size_t event) const { return events_[event].leader; }
  // The fixed counter on which it leaves all general ones free, or 0.
  CounterMask free_fixed_counter(size_t event) const;
  int general_counters() const { return setup_.general_counters.value_or(0); }
  // Those that one group may use.
  int most_general_counters() const { return std::max(counters_left({}) - spare_counters(), 0); }
  bool needs_general_counter(size_t event) const;
  int spare_counters() const { return setup_.spare_counters; }

  // The group with one more event, and that event's leader, if it then still fits.
  std::optional<Members> with(Members group, size_t event) const;
  // Whether the kernel takes these as one group, and it runs with the spare counters free.
  bool is_valid_group(const Members& group) const;
  // Whether the events run at once, in any groups, with so many general counters left over.
  bool run_together(std::span<const size_t> events, int left_over) const;
  // The most general counters that the events leave free.
  int counters_left(std::span<const size_t> events) const;

 private:
  struct RegisterUse {
    size_t id = 0;
    uint64_t value = 0;
    size_t copies = 1;
  };

  struct Need {
    EventCode code;
    CounterClaim claim;
    std::vector<RegisterUse> registers;
    std::optional<size_t> leader;
  };

  std::optional<size_t> find(const EventCode& code) const;
  Need need_of(const ModelEvent& event);
  bool registers_suffice(std::span<const size_t> events) const;

  Setup setup_;
  CounterClaim general_;
  std::vector<CounterClaim> others_;  // The watchdog's, and those of tools that hold fixed counters.
  std::vector<Need> events_;
  std::map<EventCode, size_t> indexes_;
  std::vector<std::string> register_names_;
  std::vector<Members> conflicts_;
};

}  // namespace pmu
