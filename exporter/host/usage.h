#pragma once

#include <map>

#include "host/roots.h"

namespace pmu {

// Since boot, by CPU; empty if procfs does not tell.
std::map<int, double> read_idle_seconds(const Roots& roots);

struct ChildrenUsage {
  double user_seconds = 0;
  double system_seconds = 0;
  double page_faults = 0;
};

// Of all the children that this process has waited for, and theirs.
ChildrenUsage read_children_usage();

}  // namespace pmu
