#pragma once

#include <cstddef>
#include <string>

#include "model/snapshot.h"

namespace pmu {

// A section for each socket, CPU or cgroup, with breakdowns as trees; then what is unavailable and why.
std::string snapshot_table(const Snapshot& snapshot, size_t width);

// With thousands separators, or four significant digits if it is small.
std::string format_number(double number);

// Such as "socket=0 core_type=atom".
std::string format_labels(const Labels& labels);

}  // namespace pmu
