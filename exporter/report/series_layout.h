#pragma once

#include <prometheus/metric_type.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "model/snapshot.h"

namespace pmu {

// One metric's samples in one family: one for each place, with the place's labels and then `labels`.
struct SampleRun {
  enum class Source : uint8_t { number, threshold };

  Source source = Source::number;
  size_t first_value = 0;
  std::shared_ptr<const std::vector<Labels>> places;
  Labels labels;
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
  Labels labels;
  std::vector<size_t> metrics;
};

// All that a page needs and that stays the same from window to window. Its text is valid (valid_text.h).
struct SeriesLayout {
  std::vector<FamilyLayout> families;
  std::vector<MetricSummary> summaries;
  Labels cpu_info;
};

SeriesLayout lay_out(const SeriesTable& table);

}  // namespace pmu
