#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "report/view.h"

namespace pmu {

struct Bottleneck {
  std::vector<const Metric*> path;  // From level 1 down. Empty if there is no clear bottleneck.
  std::string why_it_ends;          // A sentence. Empty if no node below the path is counted.

  bool holds(const Metric& metric) const { return std::ranges::count(path, &metric) > 0; }
};

// At each level it takes the largest loss among those that pass their thresholds. It ends where a sibling is
// unknown, out of range or thinly covered, where no loss passes, and at a tie.
Bottleneck find_bottleneck(const Snapshot& snapshot, const Tree& tree, size_t place);

}  // namespace pmu
