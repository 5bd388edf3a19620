#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "model/snapshot.h"

namespace pmu {

inline constexpr int kDeepestReference = 1000;

struct SeriesName {
  std::string stem;  // The series without pmu_ or pmu_cgroup_.
  Unit unit;
  int window_power = 0;
};

// A catalog's metrics and the user's own: how they find each other, and what they are published as.
class MetricIndex {
 public:
  MetricIndex(const Catalog& catalog, std::vector<Definition> custom);
  MetricIndex(const MetricIndex&) = delete;
  MetricIndex& operator=(const MetricIndex&) = delete;

  const Catalog& catalog() const { return catalog_; }
  const std::vector<Definition>& custom() const { return custom_; }

  // What an entry of `groups:` selects on this CPU, with the ancestors of breakdown nodes before them.
  std::vector<const Definition*> select(std::string_view name) const;

  // The metric that a name in the formula of `from` means on a core PMU. A name never means `from` itself,
  // since some metrics are named after their event.
  const Definition* find(std::string_view name, const Definition& from, const std::string& core_pmu) const;
  // The same for perf's former names, which only the user's formulas may use.
  const Definition* find_former(std::string_view name, const Definition& from,
                                const std::string& core_pmu) const;

  const SeriesName& series_name(const Definition& metric) const { return names_.at(&metric); }

  // Its family lacks the pmu_ or pmu_cgroup_.
  std::optional<TreeNode> tree_node(const Definition& metric) const;
  // The nodes under the same parent, the metric itself among them.
  std::vector<const Definition*> siblings(const Definition& metric) const;

 private:
  std::vector<const Definition*> named(Origin origin, std::string_view name) const;
  std::vector<const Definition*> named_or_grouped(Origin origin, std::string_view name) const;
  std::vector<const Definition*> formerly_named(std::string_view name) const;
  // From level 1 down to the metric itself; empty if it is in no tree.
  std::vector<const Definition*> lineage(const Definition& metric) const;
  int power_of(const Definition& metric, int depth, std::map<const Definition*, int>& known) const;
  void name_all_series();

  const Catalog& catalog_;
  std::vector<Definition> custom_;
  std::vector<const Definition*> all_;
  std::map<std::pair<Origin, std::string>, std::vector<const Definition*>> by_name_;
  std::map<const Definition*, SeriesName> names_;
};

// Removes a prefix such as "vendor:", in any letter case, and says whether it was there.
bool remove_prefix(std::string_view& name, std::string_view prefix);

}  // namespace pmu
