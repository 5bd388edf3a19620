#include "model/snapshot.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace pmu {
namespace {

std::span<const Value> values_of(const Snapshot& snapshot, const Metric& metric) {
  return std::span(snapshot.values).subspan(metric.first_value, metric.places->size());
}

bool is_useful_work(const TreeNode& node) {
  return node.level == 1 && (node.name.ends_with("retiring") || node.name.starts_with("completion"));
}

}  // namespace

double display_value(const Metric& metric, double number, double window_seconds) {
  return number * metric.display_factor * std::pow(window_seconds, metric.window_power);
}

bool has_value(const Snapshot& snapshot, const Metric& metric) {
  return std::ranges::any_of(values_of(snapshot, metric),
                             [](const Value& value) { return value.reason == Reason::none; });
}

double lowest_coverage(const Snapshot& snapshot, const Metric& metric) {
  double lowest = 1;
  for (const Value& value : values_of(snapshot, metric)) {
    if (value.reason == Reason::none) lowest = std::min(lowest, value.coverage);
  }
  return lowest;
}

std::optional<Unavailable> unavailability(const Snapshot& snapshot, const Metric& metric) {
  if (metric.unavailable) return metric.unavailable;
  const auto values = values_of(snapshot, metric);
  auto absent = std::ranges::find_if(values, [](const Value& value) {
    return value.reason != Reason::none && value.reason != Reason::undefined;
  });
  if (absent == values.end() && !has_value(snapshot, metric)) absent = values.begin();
  if (absent == values.end()) return std::nullopt;
  return Unavailable{absent->reason, std::string(describe(absent->reason))};
}

bool same_tree_and_place(const Metric& metric, const Metric& root, size_t place) {
  return metric.node && metric.node->family == root.node->family && metric.labels == root.labels &&
         place < metric.places->size() && (*metric.places)[place] == (*root.places)[place];
}

std::vector<size_t> bottleneck_path(const Snapshot& snapshot, const Metric& root, size_t place) {
  const std::vector<Metric>& metrics = snapshot.table->metrics;
  std::vector<size_t> path;
  if (!root.node) return path;
  std::string parent;
  for (int level = 1;; ++level) {
    std::optional<size_t> largest;
    std::string largest_name;
    double largest_number = 0;
    for (size_t index = 0; index < metrics.size(); ++index) {
      const Metric& metric = metrics[index];
      if (!same_tree_and_place(metric, root, place)) continue;
      if (metric.node->level != level || metric.node->parent != parent) continue;
      const Value& value = snapshot.values[metric.first_value + place];
      if (value.reason != Reason::none || is_useful_work(*metric.node)) continue;
      if (value.number <= largest_number) continue;
      largest = index;
      largest_name = metric.node->name;
      largest_number = value.number;
    }
    if (!largest) return path;
    path.push_back(*largest);
    parent = largest_name;
  }
}

}  // namespace pmu
