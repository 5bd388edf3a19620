// Which groups get the counters, and for how much of the time.
#pragma once

#include <vector>

#include "event.h"

namespace sim {

Need need_of(const Pmu& pmu, u64 config, u64 config1);

// Can these run at once?
bool fits(std::vector<Need> needs);

// `needs` plus what the group takes: its leader and those siblings that are switched on.
std::vector<Need> with_group(std::vector<Need> needs, const Event& leader);

// The groups that compete for one PMU on one CPU.
struct Context {
  const Pmu* pmu = nullptr;
  std::vector<Event*> groups;
  bool stale = false;
  u64 changed = 0;

  void plan();
  void catch_up(Event& group, u64 time);
  // Call before anything that can alter the plan.
  void will_change();
  void add(Event& group);
  void remove(Event& group);
};

}  // namespace sim
