#pragma once

#include <set>
#include <vector>

#include "schedule/packing.h"

namespace pmu {

struct AnnealingTask {
  const std::vector<Demand>& demands;
  const std::set<Demand>& pairs;      // Ratios whose two inputs must share a group.
  const std::vector<size_t>& events;  // Those that the demands have.
  const Members& base;                // Stays in every group.
  bool anchored = false;
};

// Improves valid groups by moving events and adding copies, so that the events which metrics depend on most
// come round most often and most evenly. Returns the cost that it reached: the sum over the metrics of the
// logarithm of their expected variance. It is seeded and bounded by a count of steps, so the result repeats.
double anneal(const CounterModel& model, const AnnealingTask& task, std::vector<Members>& groups);

}  // namespace pmu
