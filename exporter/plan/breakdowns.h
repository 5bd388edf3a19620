#pragma once

#include <vector>

#include "plan/candidates.h"

namespace pmu {

// Tells each node which siblings it has on this CPU. Where a node of level 1 is selected, its siblings are
// added at the same scope, so that the level adds up. They come last, and so are the first to meet a limit.
void complete_breakdowns(std::vector<Candidate>& candidates, const MetricIndex& metric_index,
                         SelectionBinder& binder, Locator& locator);

// With both the vendor's tree and the portable one, level 1 would be in the family twice, and stack to 2. The
// vendor's stays, unless only the portable one has all of level 1.
void choose_breakdowns(std::vector<Candidate>& candidates);

}  // namespace pmu
