#pragma once

#include <vector>

#include "plan/allocator.h"
#include "plan/candidates.h"

namespace pmu {

// Compiles the available candidates' formulas over estimates, choosing for each part of a formula the groups
// that it is estimated from. Notes those groups and the expected coverage in the candidates. An output's
// `metric` is its candidate's index.
std::vector<MetricBatch> compile_batches(std::vector<Candidate>& candidates, const Binder& binder,
                                         const Allocation& allocation);

}  // namespace pmu
