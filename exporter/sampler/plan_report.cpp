#include "sampler/plan_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"

namespace pmu {
namespace {

struct Gap {
  std::string detail;
  std::vector<std::string> metrics;
};

// Past a few causes for one reason, the rest share a line.
std::map<Reason, std::vector<Gap>> find_gaps(const Plan& plan) {
  constexpr size_t kCausesShown = 4;
  Causes causes;
  for (const PlannedMetric& planned : plan.metrics)
    add_cause(causes, planned.metric, planned.metric.unavailable);
  std::map<Reason, std::vector<Gap>> gaps;
  for (const auto& [cause, metrics] : causes) {
    std::vector<Gap>& shown = gaps[cause.reason];
    if (shown.size() <= kCausesShown)
      shown.push_back(
          {shown.size() < kCausesShown ? cause.detail : "`pmu-exporter explain` gives the causes"});
    std::vector<std::string>& names = shown.back().metrics;
    for (const Metric* metric : metrics) {
      if (std::ranges::count(names, metric->name) == 0) names.push_back(metric->name);
    }
  }
  return gaps;
}

}  // namespace

std::vector<ReportLine> report_plan(const Plan& plan, const std::optional<CgroupHealth>& cgroups) {
  const auto served = std::ranges::count_if(plan.metrics, [](const PlannedMetric& planned) {
    return planned.metric.kind != SeriesKind::total && !planned.metric.unavailable;
  });
  const bool rotates = std::ranges::any_of(plan.sets, &CounterSet::rotates);
  std::vector<ReportLine> lines{
      {.text = fmt::format("measuring {} metrics with {} counters{}", served, plan.descriptors(),
                           rotates ? ", whose groups take turns" : "")}};
  for (const auto& [reason, causes] : find_gaps(plan)) {
    const bool can_be_mended = reason == Reason::permission || reason == Reason::no_pmu ||
                               reason == Reason::limit || reason == Reason::not_scheduled;
    for (const Gap& gap : causes) {
      lines.push_back({can_be_mended, fmt::format("unavailable ({}): {}: {}", to_string(reason),
                                                  name_some(gap.metrics), gap.detail)});
    }
  }
  if (!cgroups) return lines;
  if (cgroups->failure) {
    lines.push_back({true, "no cgroup is counted: " + cgroups->failure->detail});
  } else if (!cgroups->mode.empty()) {
    const std::string why = cgroups->mode_detail.empty() ? "" : ": " + cgroups->mode_detail;
    lines.push_back({.text = fmt::format("counting cgroups in {} mode{}", cgroups->mode, why)});
  }
  return lines;
}

}  // namespace pmu
