#include "plan/planner.h"

#include <fmt/core.h>

#include <algorithm>

#include "plan/allocator.h"
#include "plan/batches.h"
#include "plan/candidates.h"

namespace pmu {
namespace {

// The vendors' formulas are written for the whole PMU. A command's counters keep nobody else's off.
int spare_counters_of(const Selection& selection, const std::vector<Candidate>& candidates,
                      const PlanOptions& options) {
  const bool has_vendor_metric = std::ranges::any_of(
      candidates, [](const Candidate& candidate) { return candidate.is_vendor && candidate.is_available(); });
  return options.for_command ? 0 : selection.spare_counters.value_or(has_vendor_metric ? 0 : 1);
}

void apply_series_limit(std::vector<Candidate>& candidates, size_t most_cgroups) {
  size_t series = 0;
  for (Candidate& candidate : candidates) {
    if (!candidate.is_available()) continue;
    const size_t places = candidate.places != nullptr ? candidate.places->all().size() : 1;
    series += candidate.subject == Subject::cgroups ? most_cgroups : places;
    if (series <= kMostSeries) continue;
    candidate.planned.metric.unavailable = {
        Reason::limit,
        fmt::format("the selection passes the limit of {} series; use a coarser scope, a lower "
                    "cgroups.limit or fewer groups",
                    kMostSeries)};
  }
}

// With both, level 1 would be in the family twice, and stack to 2.
void prefer_vendor_tree(std::vector<Candidate>& candidates) {
  for (Candidate& portable : candidates) {
    Metric& metric = portable.planned.metric;
    if (portable.is_vendor || !metric.node) continue;
    const bool vendor_has_tree = std::ranges::any_of(candidates, [&](const Candidate& other) {
      const Metric& rival = other.planned.metric;
      return other.is_vendor && other.is_available() && rival.node &&
             rival.node->family == metric.node->family && rival.labels == metric.labels;
    });
    if (vendor_has_tree) metric.node.reset();
  }
}

CpuDescription describe_cpu(const Machine& machine) {
  const std::string model = machine.catalog->model();
  return {.vendor = machine.host.identity.vendor,
          .model_name = machine.host.identity.model_name,
          .microarchitecture = model.empty() ? "unknown" : model.substr(model.rfind('/') + 1)};
}

}  // namespace

Plan make_plan(const Selection& selection, const Machine& machine, const KernelFacts& facts,
               const PlanOptions& options) {
  const MetricIndex metric_index(*machine.catalog, define_custom_metrics(selection.metrics));
  Binder binder(machine, metric_index, facts);
  CandidateFinder finder(selection, machine.host, metric_index, binder, options);
  std::vector<Candidate> candidates = finder.find_all();
  apply_series_limit(candidates, options.most_cgroups);

  Plan plan{.cpu = describe_cpu(machine),
            .spare_counters = spare_counters_of(selection, candidates, options)};
  const Allocator allocator(machine, facts, binder, selection.exclude_cpus, options, plan.spare_counters);
  Allocation allocation = allocator.allocate(candidates);
  std::erase_if(candidates, [](const Candidate& candidate) {
    return candidate.planned.metric.kind == SeriesKind::total && !candidate.is_available();
  });
  prefer_vendor_tree(candidates);
  plan.batches = compile_batches(candidates, binder, allocation);
  if (options.with_savings) plan.savings = allocator.find_savings(candidates, allocation);
  plan.sets = std::move(allocation.sets);

  const auto no_places = std::make_shared<const std::vector<Labels>>();
  for (Candidate& candidate : candidates) {
    if (!candidate.is_available()) {
      candidate.planned.metric.places = no_places;
      candidate.planned.expected_coverage = 0;
    }
    plan.metrics.push_back(std::move(candidate.planned));
  }
  return plan;
}

}  // namespace pmu
