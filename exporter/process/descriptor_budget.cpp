#include "process/descriptor_budget.h"

#include <sys/resource.h>

#include <algorithm>

#include "base/files.h"

namespace pmu {

DescriptorBudget share_descriptors(size_t limit, size_t in_use, size_t most_for_web) {
  // Signals, watches, the service manager's socket, and the files that are read while the counters are open.
  constexpr size_t kOwnDescriptors = 12;
  const size_t web = std::min(most_for_web, limit / 4);
  return {.counters = limit - std::min(limit, in_use + kOwnDescriptors + web), .web = web};
}

DescriptorBudget claim_descriptors(size_t most_for_web) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{.rlim_cur = limit.rlim_max, .rlim_max = limit.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  return share_descriptors(limit.rlim_cur, list_folder("/proc/self/fd").size(), most_for_web);
}

}  // namespace pmu
