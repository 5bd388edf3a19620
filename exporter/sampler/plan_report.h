#pragma once

#include <string>
#include <vector>

#include "model/health.h"
#include "plan/plan.h"

namespace pmu {

struct ReportLine {
  bool is_warning = false;  // The operator can do something about it.
  std::string text;

  bool operator==(const ReportLine&) const = default;
};

// What the log says about a plan: what it counts, and what is missing and how to get it.
std::vector<ReportLine> report_plan(const Plan& plan, const std::optional<CgroupHealth>& cgroups);

}  // namespace pmu
