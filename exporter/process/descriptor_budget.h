#pragma once

#include <cstddef>

namespace pmu {

struct DescriptorBudget {
  size_t counters = 0;
  size_t web = 0;
};

// Shares out what is left under the limit. With a low limit the web server's part shrinks too.
DescriptorBudget share_descriptors(size_t limit, size_t in_use, size_t most_for_web);

// Raises the soft limit to the hard one, and shares that out.
DescriptorBudget claim_descriptors(size_t most_for_web);

}  // namespace pmu
