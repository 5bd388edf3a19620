#pragma once

#include <memory>

#include "sources/source.h"

namespace pmu {

// Follows the cgroups that the job matches, and splits the host's counters among them. Cgroups with equal
// labels are summed into one row. It is read after the host, and its window begins after the host's.
std::shared_ptr<Source> make_cgroup_source(const SourceSetup& setup);

}  // namespace pmu
