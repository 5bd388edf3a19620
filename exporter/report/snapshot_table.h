#pragma once

#include <cstddef>
#include <string>

#include "model/snapshot.h"

namespace pmu {

// A section for each socket, CPU or cgroup, with breakdowns as trees; then what is unavailable and why.
std::string snapshot_table(const Snapshot& snapshot, size_t width);

}  // namespace pmu
