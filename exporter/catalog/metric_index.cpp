#include "catalog/metric_index.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace pmu {
namespace {

// An empty `core_pmu` stands for a machine with one core type, or a formula that covers all.
const Definition* for_core_pmu(const std::vector<const Definition*>& metrics, const Definition& except,
                               const std::string& core_pmu) {
  for (const std::string& wanted : {core_pmu, std::string()}) {
    for (const Definition* metric : metrics) {
      if (metric != &except && metric->core_pmu == wanted) return metric;
    }
  }
  return nullptr;
}

}  // namespace

bool remove_prefix(std::string_view& name, std::string_view prefix) {
  if (!equal_ignoring_case(name.substr(0, prefix.size()), prefix)) return false;
  name.remove_prefix(prefix.size());
  return true;
}

MetricIndex::MetricIndex(const Catalog& catalog, std::vector<Definition> custom)
    : catalog_(catalog), custom_(std::move(custom)) {
  for (const Definition& metric : catalog.metrics()) all_.push_back(&metric);
  for (const Definition& metric : custom_) all_.push_back(&metric);
  for (const Definition* metric : all_) by_name_[{metric->origin, to_lower(metric->name)}].push_back(metric);
  name_all_series();
}

std::vector<const Definition*> MetricIndex::named(Origin origin, std::string_view name) const {
  const auto found = by_name_.find({origin, to_lower(name)});
  return found == by_name_.end() ? std::vector<const Definition*>{} : found->second;
}

std::vector<const Definition*> MetricIndex::named_or_grouped(Origin origin, std::string_view name) const {
  const auto is_name = [&](const std::string& text) { return equal_ignoring_case(text, name); };
  const bool everything = origin == Origin::vendor && is_name("all");
  std::vector<const Definition*> found;
  for (const Definition* metric : all_) {
    if (metric->origin != origin) continue;
    if (everything || is_name(metric->name) || std::ranges::any_of(metric->groups, is_name))
      found.push_back(metric);
  }
  return found;
}

std::vector<const Definition*> MetricIndex::formerly_named(std::string_view name) const {
  std::vector<const Definition*> found;
  std::set<std::string> core_pmus;
  for (const std::string& current : Catalog::current_names(std::string(name))) {
    for (const Definition* metric : named(Origin::vendor, current)) {
      if (core_pmus.insert(metric->core_pmu).second) found.push_back(metric);
    }
  }
  return found;
}

std::vector<const Definition*> MetricIndex::select(std::string_view name) const {
  std::vector<const Definition*> chosen;
  if (!remove_prefix(name, "vendor:")) {
    chosen = named_or_grouped(Origin::portable, name);
    if (chosen.empty()) chosen = named(Origin::custom, name);
  }
  if (chosen.empty()) chosen = named_or_grouped(Origin::vendor, name);
  if (chosen.empty()) chosen = formerly_named(name);

  std::vector<const Definition*> with_ancestors;
  std::set<const Definition*> seen;
  for (const Definition* metric : chosen) {
    std::vector<const Definition*> line = lineage(*metric);
    line.push_back(metric);
    std::ranges::copy_if(line, std::back_inserter(with_ancestors),
                         [&](const Definition* member) { return seen.insert(member).second; });
  }
  return with_ancestors;
}

const Definition* MetricIndex::find(std::string_view name, const Definition& from,
                                    const std::string& core_pmu) const {
  remove_prefix(name, "metric:");
  const bool vendor_only = remove_prefix(name, "vendor:") || from.origin == Origin::vendor;
  for (const Origin origin : {Origin::custom, Origin::portable, Origin::vendor}) {
    if (origin == Origin::custom && from.origin != Origin::custom) continue;
    if (origin != Origin::vendor && vendor_only) continue;
    // Older tables have metrics called SLOTS and Instructions, which must not hide those events.
    if (origin == Origin::vendor && from.origin == Origin::portable) continue;
    if (const Definition* metric = for_core_pmu(named(origin, name), from, core_pmu)) return metric;
  }
  return nullptr;
}

const Definition* MetricIndex::find_former(std::string_view name, const Definition& from,
                                           const std::string& core_pmu) const {
  if (from.origin != Origin::custom) return nullptr;
  remove_prefix(name, "metric:");
  remove_prefix(name, "vendor:");
  return for_core_pmu(formerly_named(name), from, core_pmu);
}

std::vector<const Definition*> MetricIndex::lineage(const Definition& metric) const {
  constexpr size_t kDeepestTree = 16;  // Also ends a damaged table's circle of parents.
  std::vector<const Definition*> line{&metric};
  while (line.front() != nullptr && line.front()->parent && line.size() <= kDeepestTree) {
    const Definition& top = *line.front();
    if (top.parent->empty()) return line;
    line.insert(line.begin(), for_core_pmu(named(top.origin, *top.parent), top, top.core_pmu));
  }
  return {};
}

std::optional<TreeNode> MetricIndex::tree_node(const Definition& metric) const {
  const std::vector<const Definition*> line = lineage(metric);
  if (line.empty()) return std::nullopt;
  return TreeNode{.family = "breakdown_" + line.front()->breakdown,
                  .level = static_cast<int>(line.size()),
                  .parent = line.size() > 1 ? line[line.size() - 2]->name : "",
                  .name = metric.node_name.empty() ? metric.name : metric.node_name};
}

std::vector<const Definition*> MetricIndex::siblings(const Definition& metric) const {
  std::vector<const Definition*> found;
  std::ranges::copy_if(all_, std::back_inserter(found), [&metric](const Definition* other) {
    return other->parent == metric.parent && other->origin == metric.origin &&
           other->core_pmu == metric.core_pmu &&
           (metric.parent != "" || other->breakdown == metric.breakdown);
  });
  return found;
}

// It follows from the text alone, so that a series has one name whatever the machine can count.
int MetricIndex::power_of(const Definition& metric, int depth,
                          std::map<const Definition*, int>& known) const {
  // A portable series is a ratio or a rate by its definition. The early entry ends a circle of references.
  const auto [entry, is_new] = known.try_emplace(&metric, 0);
  if (!is_new || metric.origin == Origin::portable || depth > kDeepestReference) return entry->second;
  const Expression& expression = metric.formulas.front().expression;
  if (expression.nodes.empty()) return 0;
  entry->second = window_power(expression, [&](const Symbol& symbol) {
    if (symbol.kind != Symbol::Kind::name) return 0;
    // Any core type will do for the user's formulas.
    for (const std::string& core_pmu : {metric.core_pmu, std::string("cpu_core")}) {
      const Definition* other = find(symbol.text, metric, core_pmu);
      if (other == nullptr) other = find_former(symbol.text, metric, core_pmu);
      if (other != nullptr) return power_of(*other, depth + 1, known);
    }
    const bool is_latency = symbol.text.ends_with(":R") || symbol.text.ends_with("/R");
    return is_latency || to_lower(symbol.text).starts_with("metric:") ? 0 : 1;
  });
  return entry->second;
}

void MetricIndex::name_all_series() {
  const Vocabulary& vocabulary = catalog_.vocabulary();
  std::map<const Definition*, int> powers;
  std::map<std::string, std::string> owner_of_stem;
  for (const Definition* metric : all_) {
    SeriesName& name = names_[metric];
    const Spelling spelling = metric->origin == Origin::custom ? Spelling::any_case : Spelling::exact;
    name = {metric->name, vocabulary.unit_of(metric->scale_unit, spelling), power_of(*metric, 0, powers)};
    if (metric->origin == Origin::portable) continue;
    const std::string suffix = rate_suffix(name.unit, name.window_power);
    if (metric->origin == Origin::custom) {
      name.stem = "custom_" + with_suffix(series_word(metric->name), suffix);
      continue;
    }
    // Of two names that differ only in punctuation, the later one in the table gets a number.
    const std::string words = "vendor_" + vocabulary.respell(metric->name);
    const std::string owner = to_lower(metric->name);
    name.stem = with_suffix(words, suffix);
    for (int number = 2; owner_of_stem.try_emplace(name.stem, owner).first->second != owner; ++number) {
      name.stem = with_suffix(fmt::format("{}_{}", words, number), suffix);
    }
  }
}

}  // namespace pmu
