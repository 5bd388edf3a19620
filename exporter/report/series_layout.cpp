#include "report/series_layout.h"

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <tuple>
#include <unordered_map>

#include "base/text.h"
#include "base/valid_text.h"

namespace pmu {
namespace {

using prometheus::MetricType;
using Places = std::shared_ptr<const std::vector<Labels>>;

Labels valid_labels(Labels labels) {
  for (auto& [name, value] : labels) value = valid_text(value);
  return labels;
}

// Shares the places unless one of them needs mending.
Places valid_places(const Places& places) {
  const auto is_valid = [](const Labels& place) {
    return std::ranges::all_of(place, [](const auto& label) { return is_valid_text(label.second); });
  };
  if (std::ranges::all_of(*places, is_valid)) return places;
  auto mended = std::make_shared<std::vector<Labels>>();
  for (const Labels& place : *places) mended->push_back(valid_labels(place));
  return mended;
}

Labels joined(Labels first, const Labels& last) {
  first.insert(first.end(), last.begin(), last.end());
  return first;
}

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

std::string help_of(const Metric& metric) {
  const std::string_view help = trim(metric.help);
  return valid_text(help.empty() ? metric.name : help);
}

class LayoutBuilder {
 public:
  void add_values(const Metric& metric);
  void add_breakdown(const Metric& metric, const TreeNode& node);
  void add_thresholds(const Metric& metric);
  void add_summary(const Metric& metric, size_t index);
  SeriesLayout finish();

 private:
  struct PreparedPlaces {
    Places places;
    std::vector<size_t> hashes;
  };

  void add_run(FamilyLayout family, const Metric& metric, const Labels& labels, SampleRun::Source source);
  const PreparedPlaces& prepare(const Places& places);
  void mark_repeats(std::vector<SampleRun>& runs);

  SeriesLayout layout_;
  std::unordered_map<std::string, size_t> family_indexes_;
  std::map<Labels, size_t> summary_indexes_;
  std::unordered_map<Places, PreparedPlaces> prepared_;  // Most metrics share their places with others.
};

void LayoutBuilder::add_values(const Metric& metric) {
  const MetricType type = metric.kind == SeriesKind::gauge ? MetricType::Gauge : MetricType::Counter;
  add_run({metric.series, help_of(metric), type}, metric, metric.labels, SampleRun::Source::number);
}

void LayoutBuilder::add_breakdown(const Metric& metric, const TreeNode& node) {
  const Labels position{{"level", std::to_string(node.level)}, {"parent", node.parent}, {"name", node.name}};
  add_run(
      {node.family, "A node of the top-down tree or CPI stack. It includes its children: stack one level."},
      metric, joined(metric.labels, position), SampleRun::Source::number);
}

void LayoutBuilder::add_thresholds(const Metric& metric) {
  add_run({std::string(metric.subject.series_prefix) + "vendor_threshold_exceeded",
           "1 where the vendor's threshold for the metric flags a bottleneck, else 0."},
          metric, joined(metric.labels, {{"metric", metric.series}}), SampleRun::Source::threshold);
}

void LayoutBuilder::add_summary(const Metric& metric, size_t index) {
  const Labels labels = valid_labels(joined({{"metric", metric.series}}, metric.labels));
  const auto [entry, is_new] = summary_indexes_.try_emplace(identity(labels), layout_.summaries.size());
  if (is_new) layout_.summaries.push_back({.labels = labels});
  layout_.summaries[entry->second].metrics.push_back(index);
}

SeriesLayout LayoutBuilder::finish() {
  for (FamilyLayout& family : layout_.families) mark_repeats(family.runs);
  return std::move(layout_);
}

void LayoutBuilder::add_run(FamilyLayout family, const Metric& metric, const Labels& labels,
                            SampleRun::Source source) {
  if (metric.places->empty()) return;
  const auto [entry, is_new] = family_indexes_.try_emplace(family.name, layout_.families.size());
  if (is_new) layout_.families.push_back(std::move(family));
  layout_.families[entry->second].runs.push_back({.source = source,
                                                  .first_value = metric.first_value,
                                                  .places = prepare(metric.places).places,
                                                  .labels = valid_labels(labels),
                                                  .repeated = std::vector<bool>(metric.places->size())});
}

const LayoutBuilder::PreparedPlaces& LayoutBuilder::prepare(const Places& places) {
  if (const auto known = prepared_.find(places); known != prepared_.end()) return known->second;
  PreparedPlaces prepared{.places = valid_places(places)};
  for (const Labels& place : *prepared.places) prepared.hashes.push_back(identity_hash(place));
  prepared_.emplace(prepared.places, prepared);  // Mended text must not be mended again.
  return prepared_.emplace(places, std::move(prepared)).first->second;
}

// Sorting by hash leaves few samples whose labels have to be compared.
void LayoutBuilder::mark_repeats(std::vector<SampleRun>& runs) {
  std::vector<std::tuple<size_t, uint32_t, uint32_t>> samples;  // Hash, run and place.
  for (size_t run = 0; run < runs.size(); ++run) {
    const size_t run_hash = identity_hash(runs[run].labels);
    const std::vector<size_t>& hashes = prepare(runs[run].places).hashes;
    for (size_t place = 0; place < hashes.size(); ++place) {
      samples.emplace_back(run_hash + hashes[place], run, place);
    }
  }
  std::ranges::sort(samples);

  const auto identity_of = [&runs](const auto& sample) {
    const auto& [hash, run, place] = sample;
    return identity(joined((*runs[run].places)[place], runs[run].labels));
  };
  size_t first_alike = 0;
  for (size_t index = 0; index < samples.size(); ++index) {
    const auto [hash, run, place] = samples[index];
    if (hash != std::get<0>(samples[first_alike])) first_alike = index;
    const auto alike = std::span(samples).subspan(first_alike, index - first_alike);
    runs[run].repeated[place] = std::ranges::any_of(
        alike, [&](const auto& earlier) { return identity_of(earlier) == identity_of(samples[index]); });
  }
}

}  // namespace

SeriesLayout lay_out(const SeriesTable& table) {
  LayoutBuilder builder;
  for (const Metric& metric : table.metrics) builder.add_values(metric);
  for (size_t index = 0; index < table.metrics.size(); ++index) {
    const Metric& metric = table.metrics[index];
    if (metric.kind == SeriesKind::total) continue;
    builder.add_summary(metric, index);
    if (metric.node) builder.add_breakdown(metric, *metric.node);
    if (metric.kind == SeriesKind::gauge) builder.add_thresholds(metric);
  }
  SeriesLayout layout = builder.finish();
  layout.cpu_info = valid_labels({{"vendor", table.cpu.vendor},
                                  {"model_name", table.cpu.model_name},
                                  {"microarchitecture", table.cpu.microarchitecture}});
  return layout;
}

}  // namespace pmu
