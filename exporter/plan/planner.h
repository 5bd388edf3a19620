#pragma once

#include <cstddef>
#include <limits>

#include "bind/machine.h"
#include "bind/selection.h"
#include "model/kernel_facts.h"
#include "plan/plan.h"

namespace pmu {

inline constexpr size_t kMostSeries = 1'000'000;

struct PlanOptions {
  bool paused = false;
  size_t descriptor_budget = std::numeric_limits<size_t>::max();
  bool with_savings = false;
};

// Pure: equal arguments give an equal plan. Every selected metric is in it, with counters or with a reason.
Plan make_plan(const Selection& selection, const Machine& machine, const KernelFacts& facts,
               const PlanOptions& options);

}  // namespace pmu
