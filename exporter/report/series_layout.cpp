#include "report/series_layout.h"

#include <algorithm>
#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "report/text_writer.h"

namespace pmu {
namespace {

using prometheus::MetricType;

// To Prometheus the order of labels means nothing, and an empty label is no label.
Labels identity(Labels labels) {
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  std::ranges::sort(labels);
  return labels;
}

// A hash of the identity. The hash of two lists joined is the sum of theirs.
size_t identity_hash(const Labels& labels) {
  const std::hash<std::string> hash;
  size_t sum = 0;
  for (const auto& [name, value] : labels) {
    if (!value.empty()) sum += (hash(name) | 1U) * hash(value);
  }
  return sum;
}

// A sample's labels. They are joined only where two hashes are the same.
struct SampleKey {
  size_t hash = 0;
  const Labels* place = nullptr;
  const Labels* own = nullptr;

  bool operator==(const SampleKey& other) const {
    return hash == other.hash && identity(joined(*place, *own)) == identity(joined(*other.place, *other.own));
  }
};

void mark_repeats(FamilyLayout& family) {
  std::unordered_set<SampleKey, decltype([](const SampleKey& key) noexcept { return key.hash; })> seen;
  for (SampleRun& run : family.runs) {
    const size_t run_hash = identity_hash(run.labels);
    for (size_t place = 0; place < run.places->hashes.size(); ++place) {
      const SampleKey key{run_hash + run.places->hashes[place], &(*run.metric->places)[place], &run.labels};
      run.repeated.push_back(!seen.insert(key).second);
    }
  }
}

FamilyLayout own_family(const Metric& metric) {
  const std::string_view help = trim(metric.help);
  return {metric.series, help_text(help.empty() ? metric.name : help),
          metric.kind == SeriesKind::gauge ? MetricType::Gauge : MetricType::Counter};
}

void add_families(SeriesLayout& layout) {
  std::unordered_map<std::string, size_t> indexes;
  const auto add = [&](FamilyLayout family, SampleRun run) {
    const std::vector<Labels>& places = *run.metric->places;
    PreparedPlaces& prepared = layout.places[&places];
    for (size_t place = prepared.texts.size(); place < places.size(); ++place) {
      prepared.texts.push_back(label_text(places[place]));
      prepared.hashes.push_back(identity_hash(places[place]));
    }
    run.places = &prepared;
    run.text_of_labels = label_text(run.labels);
    const auto [entry, is_new] = indexes.try_emplace(family.name, layout.families.size());
    if (is_new) layout.families.push_back(std::move(family));
    layout.families[entry->second].runs.push_back(std::move(run));
  };
  for (const Metric& metric : layout.table->metrics) {
    if (metric.only_in_breakdown || metric.places->empty()) continue;
    add(own_family(metric), {&metric, metric.labels});
    if (metric.kind != SeriesKind::gauge) continue;
    add({std::string(metric.subject.series_prefix) + "vendor_threshold_exceeded",
         "1 where the vendor's threshold for the metric flags a bottleneck, else 0."},
        {.metric = &metric,
         .labels = joined(metric.labels, {{"metric", metric.series}}),
         .is_threshold = true});
  }
  for (const Tree& tree : layout.trees) {
    for (const Metric* metric : tree.nodes) {
      const TreeNode& node = *metric->node;
      const Labels position{
          {"level", std::to_string(node.level)}, {"parent", node.parent}, {"name", node.name}};
      add({node.family,
           "A node of the top-down tree or CPI stack. It includes its children: stack one level."},
          {.metric = metric,
           .labels = joined(metric->labels, position),
           .is_share_in_breakdown = node.is_share(),
           .first_level_of = node.level == 1 ? &tree : nullptr});
    }
  }
  std::ranges::for_each(layout.families, mark_repeats);
}

std::vector<MetricSummary> summaries_of(const SeriesTable& table) {
  std::vector<MetricSummary> summaries;
  std::map<Labels, size_t> indexes;
  for (const Metric& metric : table.metrics) {
    if (metric.kind == SeriesKind::total) continue;
    const Labels labels = joined({{"metric", metric.series}}, metric.labels);
    const auto [entry, is_new] = indexes.try_emplace(identity(labels), summaries.size());
    if (is_new) summaries.push_back({.labels = label_text(labels)});
    summaries[entry->second].metrics.push_back(&metric);
  }
  return summaries;
}

}  // namespace

SeriesLayout lay_out(const std::shared_ptr<const SeriesTable>& table) {
  const CpuDescription& cpu = table->cpu;
  const Labels cpu_labels{
      {"vendor", cpu.vendor}, {"model_name", cpu.model_name}, {"microarchitecture", cpu.microarchitecture}};
  SeriesLayout layout{.table = table,
                      .trees = find_trees(*table),
                      .summaries = summaries_of(*table),
                      .cpu_info = label_text(cpu_labels)};
  add_families(layout);
  return layout;
}

}  // namespace pmu
