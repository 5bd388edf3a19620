#include "plan/planner.h"

#include <fmt/core.h>

#include <algorithm>

#include "plan/allocator.h"
#include "plan/batches.h"
#include "plan/breakdowns.h"
#include "plan/candidates.h"

namespace pmu {
namespace {

// The vendors' formulas are written for the whole PMU.
int spare_counters_of(const Selection& selection, const std::vector<Candidate>& candidates) {
  const bool has_vendor_metric = std::ranges::any_of(
      candidates, [](const Candidate& candidate) { return candidate.is_vendor && candidate.is_available(); });
  return selection.subject.follows_tasks ? 0 : selection.spare_counters.value_or(has_vendor_metric ? 0 : 1);
}

void apply_series_limit(std::vector<Candidate>& candidates, const Selection& selection) {
  size_t series = 0;
  for (Candidate& candidate : candidates) {
    if (!candidate.is_available()) continue;
    const auto other =
        std::ranges::find(selection.other_subjects, candidate.metric.subject, &OtherSubject::subject);
    const size_t places = candidate.places != nullptr ? candidate.places->all().size() : 1;
    series += other != selection.other_subjects.end() ? other->most_rows : places;
    if (series <= kMostSeries) continue;
    candidate.metric.unavailable = {
        Reason::limit,
        fmt::format("the selection passes the limit of {} series; use a coarser scope, a lower "
                    "cgroups.limit or fewer groups",
                    kMostSeries)};
  }
}

void note_range(Candidate& candidate) {
  if (!candidate.is_available() || candidate.metric.kind != SeriesKind::gauge) return;
  const std::optional<TreeNode>& node = candidate.metric.node;
  Plausibility& plausibility = candidate.plausibility;
  plausibility.highest = node && node->is_share() ? 1 : candidate.definition->highest;
  plausibility.keeps_its_number = candidate.is_vendor;
  if (node && node->is_share() && node->level == 1) plausibility.first_level_size = node->siblings.size();
}

PlannedMetric as_planned(Candidate candidate) {
  const double coverage = candidate.is_available() ? candidate.expected_coverage : 0;
  return {.metric = std::move(candidate.metric),
          .plausibility = candidate.plausibility,
          .chosen_by = std::move(candidate.chosen_by),
          .formula = std::move(candidate.formula),
          .vendor_formula = std::move(candidate.vendor_formula),
          .scope = candidate.scope,
          .events = std::move(candidate.event_names),
          .groups = std::move(candidate.groups),
          .expected_coverage = coverage};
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
  const MetricIndex metric_index(*machine.catalog, define_custom_metrics(selection.metrics, machine));
  Binder binder(machine, metric_index, facts);
  Locator locator(selection, machine.host, binder, options);
  std::vector<Candidate> candidates;
  SelectionBinder selection_binder(machine.host, metric_index, binder);
  for (BoundMetric& bound : selection_binder.bind(selection))
    candidates.push_back(locator.locate(std::move(bound)));
  complete_breakdowns(candidates, metric_index, selection_binder, locator);
  apply_series_limit(candidates, selection);

  Plan plan{.cpu = describe_cpu(machine), .spare_counters = spare_counters_of(selection, candidates)};
  const Allocator allocator(machine, facts, binder, selection, options, plan.spare_counters);
  Allocation allocation = allocator.allocate(candidates);
  std::erase_if(candidates, [](const Candidate& candidate) {
    return candidate.metric.kind == SeriesKind::total && !candidate.is_available();
  });
  std::ranges::for_each(candidates, note_range);
  choose_breakdowns(candidates);
  plan.batches = compile_batches(candidates, binder, allocation);
  if (options.with_savings) plan.savings = allocator.find_savings(candidates, allocation);
  plan.sets = std::move(allocation.sets);

  const auto no_places = std::make_shared<const std::vector<Labels>>();
  for (Candidate& candidate : candidates) {
    if (!candidate.is_available()) candidate.metric.places = no_places;
    plan.metrics.push_back(as_planned(std::move(candidate)));
  }
  return plan;
}

}  // namespace pmu
