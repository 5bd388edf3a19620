#include "report/snapshot_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text.h"
#include "report/page.h"

namespace pmu {
namespace {

// One value: a metric at one of its places.
struct Entry {
  size_t metric = 0;
  size_t place = 0;
};

// Lists under headings, in the order in which the headings first come up.
template <typename Item>
class Sections {
 public:
  std::vector<Item>& operator[](const std::string& heading) {
    const auto [position, is_new] = positions_.emplace(heading, sections_.size());
    if (is_new) sections_.emplace_back(heading, std::vector<Item>());
    return sections_[position->second].second;
  }
  auto begin() const { return sections_.begin(); }
  auto end() const { return sections_.end(); }

 private:
  std::map<std::string, size_t> positions_;
  std::vector<std::pair<std::string, std::vector<Item>>> sections_;
};

Labels::const_iterator find_label(const Labels& labels, std::string_view name) {
  return std::ranges::find(labels, name, &Labels::value_type::first);
}

std::string heading_of(const Metric& metric, size_t place) {
  Labels labels = (*metric.places)[place];
  const auto core_type = find_label(metric.labels, "core_type");
  if (core_type != metric.labels.end()) labels.push_back(*core_type);
  return labels.empty() ? "all" : format_labels(labels);
}

// The name, with the labels that neither it nor the heading shows.
std::string name_of(const Metric& metric) {
  Labels labels = metric.labels;
  std::erase_if(labels, [](const auto& label) {
    return label.first == "core_type" || label.first == "event" || label.first == "unit";
  });
  return labels.empty() ? metric.name : fmt::format("{} ({})", metric.name, format_labels(labels));
}

class SectionWriter {
 public:
  SectionWriter(const Snapshot& snapshot, const std::vector<Entry>& entries)
      : snapshot_(snapshot), entries_(entries) {}

  std::vector<Page::Row> rows() && {
    for (const Entry& entry : entries_) {
      if (!metric_of(entry).node) add_row(entry, 0);
    }
    for (const Entry& entry : entries_) {
      const auto is_its_parent = [&](const Entry& other) { return is_child(entry, other); };
      if (!metric_of(entry).node || std::ranges::any_of(entries_, is_its_parent)) continue;
      const std::vector<size_t> path = bottleneck_path(snapshot_, metric_of(entry), entry.place);
      bottlenecks_.insert(path.begin(), path.end());
      add_tree(entry, metric_of(entry).node->level - 1);
    }
    return std::move(rows_);
  }

 private:
  const Metric& metric_of(const Entry& entry) const { return snapshot_.table->metrics[entry.metric]; }

  bool is_child(const Entry& entry, const Entry& parent_entry) const {
    const std::optional<TreeNode>& child = metric_of(entry).node;
    const std::optional<TreeNode>& parent = metric_of(parent_entry).node;
    return child && parent && child->level == parent->level + 1 && child->parent == parent->name &&
           child->family == parent->family;
  }

  void add_tree(const Entry& root, size_t depth) {
    add_row(root, depth);
    for (const Entry& entry : entries_) {
      if (is_child(entry, root)) add_tree(entry, depth + 1);
    }
  }

  void add_row(const Entry& entry, size_t depth) {
    const Metric& metric = metric_of(entry);
    const Value& value = snapshot_.values[metric.first_value + entry.place];
    const std::string name = std::string(2 * depth, ' ') + name_of(metric);
    if (value.reason != Reason::none) {
      rows_.push_back({name, "-", "", "", std::string(to_string(value.reason))});
      return;
    }
    const double percent_counted = 100 * lowest_coverage(snapshot_, metric);
    std::vector<std::string> notes;
    if (bottlenecks_.contains(entry.metric)) notes.emplace_back("<== bottleneck");
    if (value.threshold == Threshold::exceeded) notes.emplace_back("over its threshold");
    if (!metric.corrected.empty()) notes.emplace_back("corrected");
    rows_.push_back({name, format_number(display_value(metric, value.number, snapshot_.window_seconds)),
                     metric.display_unit,
                     percent_counted < 99.5 ? fmt::format("counted {:.0f}%", percent_counted) : "",
                     join(notes, ", ")});
  }

  const Snapshot& snapshot_;
  const std::vector<Entry>& entries_;
  std::set<size_t> bottlenecks_;
  std::vector<Page::Row> rows_;
};

// Each explanation once, with the metrics that it is about.
void add_explanations(Page& page, std::string_view title, const Sections<std::string>& explanations) {
  if (explanations.begin() == explanations.end()) return;
  page.heading(title);
  for (const auto& [explanation, names] : explanations) {
    page.paragraph(2, join(names, ", "));
    page.paragraph(6, explanation);
  }
}

std::string qualified_name(const Metric& metric) {
  const auto core_type = find_label(metric.labels, "core_type");
  return fmt::format("{}{}{}", metric.name,
                     core_type == metric.labels.end() ? "" : " on " + core_type->second,
                     metric.subject.has_named_rows() ? fmt::format(" per {}", metric.subject.row_name) : "");
}

}  // namespace

std::string snapshot_table(const Snapshot& snapshot, size_t width) {
  Sections<Entry> places;
  Sections<std::string> unavailable;
  Sections<std::string> corrected;
  for (size_t index = 0; index < snapshot.table->metrics.size(); ++index) {
    const Metric& metric = snapshot.table->metrics[index];
    if (metric.kind == SeriesKind::total) continue;
    if (const std::optional<Unavailable> cause = unavailability(snapshot, metric)) {
      unavailable[fmt::format("{}: {}", to_string(cause->reason), cause->detail)].push_back(
          qualified_name(metric));
    }
    if (!has_value(snapshot, metric)) continue;
    if (!metric.corrected.empty()) corrected[metric.corrected].push_back(qualified_name(metric));
    for (size_t place = 0; place < metric.places->size(); ++place) {
      places[heading_of(metric, place)].push_back({index, place});
    }
  }

  Page page(width);
  const std::string& model = snapshot.table->cpu.model_name;
  page.heading(fmt::format("{:.3f} s on {}", snapshot.window_seconds, model.empty() ? "this CPU" : model));
  for (const auto& [heading, entries] : places) {
    page.heading(heading);
    page.table(2, SectionWriter(snapshot, entries).rows(), {1});
  }
  add_explanations(page, "Corrected: these differ from perf's on purpose", corrected);
  add_explanations(page, "Unavailable", unavailable);
  return page.text();
}

std::string format_number(double number) {
  constexpr double kLargestGrouped = 1e18;
  const double size = std::abs(number);
  if (!(size >= 999.95 && size < kLargestGrouped)) return fmt::format("{:.4g}", number);
  return fmt::format("{}{}", number < 0 ? "-" : "", fmt::group_digits(std::llround(size)));
}

std::string format_labels(const Labels& labels) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : labels) pairs.push_back(fmt::format("{}={}", name, value));
  return join(pairs, " ");
}

}  // namespace pmu
