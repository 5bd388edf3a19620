#include "report/snapshot_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "report/bottleneck.h"
#include "report/page.h"

namespace pmu {
namespace {

constexpr int kDigits = 4;

// What is printed for one socket, CPU or cgroup, and one core type.
struct Section {
  std::string heading;
  std::vector<Page::Row> rows;
  std::vector<std::string> verdicts;
};

Labels::const_iterator find_core_type(const Metric& metric) {
  return std::ranges::find(metric.labels, "core_type", &Labels::value_type::first);
}

// In the order in which they first come up.
class Sections {
 public:
  Section& of(const Metric& metric, Labels place) {
    if (const auto core_type = find_core_type(metric); core_type != metric.labels.end())
      place.push_back(*core_type);
    const auto [position, is_new] = positions_.emplace(place, sections_.size());
    if (is_new) sections_.push_back({place.empty() ? "all" : format_labels(place)});
    return sections_[position->second];
  }
  const std::vector<Section>& all() const { return sections_; }

 private:
  std::map<Labels, size_t> positions_;
  std::vector<Section> sections_;
};

// The name, with the labels that neither it nor the heading shows.
std::string name_of(const Metric& metric) {
  Labels labels = metric.labels;
  std::erase_if(labels, [](const auto& label) {
    return label.first == "core_type" || label.first == "event" || label.first == "unit";
  });
  return labels.empty() ? metric.name : fmt::format("{} ({})", metric.name, format_labels(labels));
}

Page::Row row_of(const Metric& metric, const Value& value, double window_seconds,
                 const Bottleneck& bottleneck = {}) {
  const size_t depth = metric.node ? metric.node->level - 1 : 0;
  const std::string name = std::string(2 * depth, ' ') + name_of(metric);
  if (value.reason != Reason::none) return {name, "-", "", "", std::string(to_string(value.reason))};
  const double percent_counted = 100 * value.coverage;
  std::vector<std::string> notes;
  if (bottleneck.holds(metric)) notes.emplace_back("<== bottleneck");
  if (value.threshold == Threshold::exceeded) notes.emplace_back("over its threshold");
  if (value.objection != 0) notes.emplace_back("implausible");
  if (!metric.corrected.empty()) notes.emplace_back("corrected");
  return {name, format_number(display_value(metric, value.number, window_seconds), kDigits),
          metric.display_unit, percent_counted < 99.5 ? fmt::format("counted {:.0f}%", percent_counted) : "",
          join(notes, ", ")};
}

void add_tree(Sections& sections, const Snapshot& snapshot, const Tree& tree) {
  std::vector<const Metric*> shown = tree.nodes;
  std::erase_if(shown, [&snapshot](const Metric* metric) { return !has_value(snapshot, *metric); });
  if (shown.empty()) return;
  const std::vector<Labels>& places = *shown.front()->places;
  for (size_t place = 0; place < places.size(); ++place) {
    Section& section = sections.of(*shown.front(), places[place]);
    const Bottleneck bottleneck = find_bottleneck(snapshot, tree, place);
    for (const Metric* metric : shown)
      section.rows.push_back(
          row_of(*metric, values_of(snapshot, *metric)[place], snapshot.window_seconds, bottleneck));
    if (!bottleneck.why_it_ends.empty()) section.verdicts.push_back(bottleneck.why_it_ends);
  }
}

std::string qualified_name(const Metric& metric) {
  const auto core_type = find_core_type(metric);
  return fmt::format("{}{}{}", metric.name,
                     core_type == metric.labels.end() ? "" : " on " + core_type->second,
                     metric.subject.has_named_rows() ? fmt::format(" per {}", metric.subject.row_name) : "");
}

void add_explanation(Page& page, const std::vector<const Metric*>& metrics, std::string_view explanation) {
  const auto names = texts_of(metrics, [](const Metric* metric) { return qualified_name(*metric); });
  page.paragraph(2, join(names, ", "));
  page.paragraph(6, explanation);
}

}  // namespace

std::string snapshot_table(const Snapshot& snapshot, size_t width) {
  Sections sections;
  std::map<std::string, std::vector<const Metric*>> corrected;
  for (const Metric& metric : snapshot.table->metrics) {
    if (metric.kind == SeriesKind::total || !has_value(snapshot, metric)) continue;
    if (!metric.corrected.empty()) corrected[metric.corrected].push_back(&metric);
    if (metric.node) continue;
    for (const auto& [place, value] : rows_of(snapshot, metric))
      sections.of(metric, place).rows.push_back(row_of(metric, value, snapshot.window_seconds));
  }
  for (const Tree& tree : find_trees(*snapshot.table)) add_tree(sections, snapshot, tree);

  Page page(width);
  const std::string& model = snapshot.table->cpu.model_name;
  page.heading(fmt::format("{:.3f} s on {}", snapshot.window_seconds, model.empty() ? "this CPU" : model));
  for (const Section& section : sections.all()) {
    page.heading(section.heading);
    page.table(2, section.rows, {1});
    for (const std::string& verdict : section.verdicts) page.paragraph(2, verdict);
  }
  if (!corrected.empty()) page.heading("Corrected: these differ from perf's on purpose");
  for (const auto& [correction, metrics] : corrected) add_explanation(page, metrics, correction);
  const Causes doubted = implausible_values(snapshot);
  if (!doubted.empty())
    page.heading("Implausible: these are perf's values, and are left out of the breakdown");
  for (const auto& [cause, metrics] : doubted) add_explanation(page, metrics, cause.detail);
  const Causes causes = causes_of(snapshot);
  if (!causes.empty()) page.heading("Unavailable");
  for (const auto& [cause, metrics] : causes) add_explanation(page, metrics, to_string(cause));
  return page.text();
}

}  // namespace pmu
