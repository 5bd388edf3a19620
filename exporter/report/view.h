#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "model/snapshot.h"

// A snapshot as all the writers see it. What is returned here points into the snapshot and its table.
namespace pmu {

// One value of a metric.
struct PlacedValue {
  const Labels& place;
  const Value& value;
};

std::vector<PlacedValue> rows_of(const Snapshot& snapshot, const Metric& metric);

// Whether the user selected it. A total is implied by its rate.
bool is_listed(const Metric& metric);

// The metrics that have a number in spite of an objection, by that objection.
Causes implausible_values(const Snapshot& snapshot);

// The nodes of one breakdown that have the same labels and places.
struct Tree {
  std::vector<const Metric*> nodes;  // Each is followed by its descendants. Never empty.
  std::vector<const Metric*> first_level;

  bool has_ratios() const { return nodes.front()->node->is_share(); }
  // Whether any node of level 1 has a value there.
  bool has_value(const Snapshot& snapshot, size_t place) const;
  // What the nodes are parts of: 1, or the cycles of an instruction. None unless all of level 1 is known.
  std::optional<double> whole(const Snapshot& snapshot, size_t place) const;
};

std::vector<Tree> find_trees(const SeriesTable& table);

// A text for each of the items.
template <typename Item, typename Describe>
std::vector<std::string> texts_of(const std::vector<Item>& items, Describe describe) {
  std::vector<std::string> texts(items.size());
  std::ranges::transform(items, texts.begin(), describe);
  return texts;
}

Labels joined(Labels first, const Labels& last);

// Such as "socket=0 core_type=atom".
std::string format_labels(const Labels& labels);

// With that many significant digits if it is small, or else whole and with its thousands marked.
std::string format_number(double number, int digits);

}  // namespace pmu
