#include "report/view.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace pmu {
namespace {

using Nodes = std::vector<const Metric*>;

bool is_same_tree(const Metric& left, const Metric& right) {
  return left.node->family == right.node->family && left.labels == right.labels &&
         (left.places == right.places || *left.places == *right.places);
}

bool is_child(const Metric& child, const Metric& parent) {
  return child.node->level == parent.node->level + 1 && child.node->parent == parent.node->name;
}

void add_branch(const Metric& top, const Nodes& members, Tree& tree) {
  tree.nodes.push_back(&top);
  if (top.node->level == 1) tree.first_level.push_back(&top);
  for (const Metric* member : members) {
    if (is_child(*member, top)) add_branch(*member, members, tree);
  }
}

}  // namespace

std::vector<PlacedValue> rows_of(const Snapshot& snapshot, const Metric& metric) {
  std::vector<PlacedValue> rows;
  for (const Value& value : values_of(snapshot, metric))
    rows.push_back({(*metric.places)[rows.size()], value});
  return rows;
}

bool is_listed(const Metric& metric) {
  return metric.kind != SeriesKind::total && !metric.only_in_breakdown;
}

Causes implausible_values(const Snapshot& snapshot) {
  Causes causes;
  for (const Metric& metric : snapshot.table->metrics) {
    const std::span<const Value> values = values_of(snapshot, metric);
    const auto doubted = std::ranges::find_if(
        values, [](const Value& value) { return value.reason == Reason::none && value.objection != 0; });
    if (doubted != values.end())
      add_cause(causes, metric, Unavailable{Reason::unreliable, why_absent(snapshot, *doubted).detail});
  }
  return causes;
}

bool Tree::has_value(const Snapshot& snapshot, size_t place) const {
  return std::ranges::any_of(first_level, [&](const Metric* metric) {
    return values_of(snapshot, *metric)[place].reason == Reason::none;
  });
}

std::optional<double> Tree::whole(const Snapshot& snapshot, size_t place) const {
  if (first_level.empty() || first_level.size() < first_level.front()->node->siblings.size())
    return std::nullopt;
  double sum = 0;
  for (const Metric* metric : first_level) {
    const Value& value = values_of(snapshot, *metric)[place];
    if (value.reason != Reason::none || value.objection != 0) return std::nullopt;
    sum += value.number;
  }
  if (sum <= 0) return std::nullopt;
  return has_ratios() ? 1 : sum;
}

std::vector<Tree> find_trees(const SeriesTable& table) {
  std::vector<Nodes> members_by_tree;
  for (const Metric& metric : table.metrics) {
    if (!metric.node || metric.places->empty()) continue;
    const auto known = std::ranges::find_if(
        members_by_tree, [&metric](const Nodes& members) { return is_same_tree(*members.front(), metric); });
    (known != members_by_tree.end() ? *known : members_by_tree.emplace_back()).push_back(&metric);
  }
  std::vector<Tree> trees;
  for (const Nodes& members : members_by_tree) {
    Tree& tree = trees.emplace_back();
    // A deeper node starts a branch too, if its parent is unavailable or has another scope.
    for (const Metric* member : members) {
      const auto is_its_parent = [member](const Metric* other) { return is_child(*member, *other); };
      if (std::ranges::none_of(members, is_its_parent)) add_branch(*member, members, tree);
    }
  }
  return trees;
}

Labels joined(Labels first, const Labels& last) {
  first.insert(first.end(), last.begin(), last.end());
  return first;
}

std::string format_labels(const Labels& labels) {
  return join(texts_of(labels, [](const auto& label) { return label.first + "=" + label.second; }), " ");
}

std::string format_number(double number, int digits) {
  constexpr double kLargestGrouped = 1e18;
  const double first_grouped = 1000 - (0.5 * std::pow(10, 3 - digits));  // It rounds up to 1,000.
  const double size = std::abs(number);
  if (!(size >= first_grouped && size < kLargestGrouped)) return fmt::format("{:.{}g}", number, digits);
  // fmt 9 groups a negative number as an unsigned one.
  return fmt::format("{}{}", number < 0 ? "-" : "", fmt::group_digits(std::llround(size)));
}

}  // namespace pmu
