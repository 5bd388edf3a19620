#pragma once

#include <string>
#include <vector>

#include "plan/plan.h"
#include "sources/cgroup_watch.h"

namespace pmu {

struct ReportLine {
  bool is_warning = false;  // The operator can do something about it.
  std::string text;

  bool operator==(const ReportLine&) const = default;
};

// What the log says about a plan: what it counts, and what is missing and how to get it. `cgroups` may be
// null.
std::vector<ReportLine> report_plan(const Plan& plan, const CgroupWatch::Status* cgroups);

}  // namespace pmu
