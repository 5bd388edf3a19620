#pragma once

#include <prometheus/metric_type.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "report/view.h"

namespace pmu {

// The labels of each place, as a TextWriter takes them and hashed.
struct PreparedPlaces {
  std::vector<std::string> texts;
  std::vector<size_t> hashes;
};

// One metric's samples in one family: one for each place, with the place's labels and then `labels`.
struct SampleRun {
  const Metric* metric = nullptr;
  Labels labels;
  bool is_threshold = false;
  bool is_share_in_breakdown = false;    // It is served within 0 to 1, or not at all.
  const Tree* first_level_of = nullptr;  // Level 1 of a breakdown is served whole or not at all.
  std::string text_of_labels;
  const PreparedPlaces* places = nullptr;
  std::vector<bool> repeated;  // For each place: an earlier sample of the family has the same labels.
};

struct FamilyLayout {
  std::string name;
  std::string help;
  prometheus::MetricType type = prometheus::MetricType::Gauge;
  std::vector<SampleRun> runs;
};

// The metrics that share one sample of coverage and of unavailability.
struct MetricSummary {
  std::string labels;
  std::vector<const Metric*> metrics;
};

// All that a page needs and that stays the same from window to window, with its text ready for a TextWriter.
// It points into itself, so it may be moved but not copied.
struct SeriesLayout {
  std::shared_ptr<const SeriesTable> table;
  std::vector<Tree> trees;
  std::map<const std::vector<Labels>*, PreparedPlaces> places;  // Most metrics share theirs with others.
  std::vector<FamilyLayout> families;
  std::vector<MetricSummary> summaries;
  std::string cpu_info;
};

SeriesLayout lay_out(const std::shared_ptr<const SeriesTable>& table);

}  // namespace pmu
