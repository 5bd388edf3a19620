#include "plan/breakdowns.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace pmu {
namespace {

bool is_counted_node(const Candidate& candidate) {
  return candidate.metric.node && candidate.is_available();
}

// The node and its siblings on its core type, but for those that this CPU does not have.
std::vector<BoundMetric> bind_siblings(const Candidate& node, const MetricIndex& metric_index,
                                       SelectionBinder& binder) {
  std::vector<BoundMetric> siblings;
  for (const Definition* definition : metric_index.siblings(*node.definition)) {
    for (BoundMetric& bound : binder.instantiate(*definition, node.metric.subject)) {
      const Metric& metric = bound.metric;
      if (!metric.node || (metric.unavailable && metric.unavailable->reason == Reason::not_on_this_cpu))
        continue;
      // What fails on every core type has no label.
      if (metric.labels == node.metric.labels || (metric.unavailable && metric.labels.empty()))
        siblings.push_back(std::move(bound));
    }
  }
  return siblings;
}

void add_unless_present(Candidate sibling, std::vector<Candidate>& candidates) {
  const bool is_present = std::ranges::any_of(candidates, [&sibling](const Candidate& other) {
    return other.definition == sibling.definition && other.metric.subject == sibling.metric.subject &&
           other.metric.labels == sibling.metric.labels && other.scope == sibling.scope;
  });
  if (is_present) return;
  sibling.metric.only_in_breakdown = true;
  sibling.metric.series = sibling.metric.node->family;
  candidates.push_back(std::move(sibling));
}

}  // namespace

void complete_breakdowns(std::vector<Candidate>& candidates, const MetricIndex& metric_index,
                         SelectionBinder& binder, Locator& locator) {
  std::map<std::tuple<std::string, Labels, bool, std::string>, std::vector<BoundMetric>> siblings_by_parent;
  // By index, since those that are added need their turn too.
  for (size_t index = 0; index < candidates.size(); ++index) {
    Candidate& candidate = candidates[index];
    if (!is_counted_node(candidate)) continue;
    TreeNode& node = *candidate.metric.node;
    auto& siblings =
        siblings_by_parent[{node.family, candidate.metric.labels, candidate.is_vendor, node.parent}];
    if (siblings.empty()) siblings = bind_siblings(candidate, metric_index, binder);
    for (const BoundMetric& sibling : siblings) node.siblings.push_back(sibling.metric.node->name);
    if (node.level > 1) continue;

    const Scope scope = candidate.scope;
    const std::string chosen_by = candidate.chosen_by;
    for (BoundMetric sibling : siblings) {
      sibling.chosen_scope = scope;
      sibling.chosen_by = chosen_by;
      add_unless_present(locator.locate(std::move(sibling)), candidates);
    }
  }
}

void choose_breakdowns(std::vector<Candidate>& candidates) {
  using FamilyAndLabels = std::pair<std::string, Labels>;
  const auto key_of = [](const Candidate& candidate) {
    return FamilyAndLabels(candidate.metric.node->family, candidate.metric.labels);
  };
  std::map<std::pair<FamilyAndLabels, bool>, std::set<std::string>> first_levels;
  // Whether level 1 is whole, and whether it is the vendor's: the greater pair wins.
  std::map<FamilyAndLabels, std::pair<bool, bool>> best;
  for (const Candidate& candidate : candidates) {
    if (!is_counted_node(candidate)) continue;
    const TreeNode& node = *candidate.metric.node;
    std::set<std::string>& first_level = first_levels[{key_of(candidate), candidate.is_vendor}];
    if (node.level == 1) first_level.insert(node.name);
    const bool is_whole = node.level == 1 && first_level.size() == node.siblings.size();
    best[key_of(candidate)] = std::max(best[key_of(candidate)], {is_whole, candidate.is_vendor});
  }
  for (Candidate& candidate : candidates) {
    const auto winner = candidate.metric.node ? best.find(key_of(candidate)) : best.end();
    if (winner != best.end() && winner->second.second != candidate.is_vendor) candidate.metric.node.reset();
  }
  std::erase_if(candidates, [](const Candidate& candidate) {
    return candidate.metric.only_in_breakdown && !candidate.metric.node;
  });
}

}  // namespace pmu
