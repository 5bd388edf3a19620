#include "report/exposition.h"

#include <algorithm>
#include <cmath>

namespace pmu {
namespace {

void write_run(const Snapshot& snapshot, const SampleRun& run, TextWriter& writer) {
  const std::span<const Value> values = values_of(snapshot, *run.metric);
  for (size_t place = 0; place < values.size(); ++place) {
    const Value& value = values[place];
    if (value.reason != Reason::none || (run.is_threshold && value.threshold == Threshold::unknown)) continue;
    if (run.repeated[place] || (run.first_level_of != nullptr && !run.first_level_of->whole(snapshot, place)))
      continue;
    if (run.is_share_in_breakdown && value.objection != 0) continue;
    double number = run.is_share_in_breakdown ? std::clamp(value.number, 0.0, 1.0) : value.number;
    if (run.is_threshold) number = value.threshold == Threshold::exceeded ? 1 : 0;
    writer.add_sample(number, run.places->texts[place], run.text_of_labels);
  }
}

void write_coverage(const Snapshot& snapshot, const SeriesLayout& layout, TextWriter& writer) {
  writer.start_family("pmu_metric_coverage_ratio",
                      "Lowest share of the window for which an input of the metric was counted.");
  for (const MetricSummary& summary : layout.summaries) {
    double lowest = INFINITY;
    for (const Metric* metric : summary.metrics) {
      for (const Value& value : values_of(snapshot, *metric)) {
        if (value.reason == Reason::none) lowest = std::min(lowest, value.coverage);
      }
    }
    if (is_listed(*summary.metrics.front())) writer.add_sample(lowest, summary.labels);
  }
}

void write_unavailable(const Snapshot& snapshot, const SeriesLayout& layout, TextWriter& writer) {
  writer.start_family("pmu_metric_unavailable",
                      "1 for a selected metric with no value. `pmu-exporter explain` has the fix.");
  std::vector<Reason> written;
  for (const MetricSummary& summary : layout.summaries) {
    written.clear();
    for (const Metric* metric : summary.metrics) {
      const std::optional<Unavailable> cause = unavailability(snapshot, *metric);
      if (!cause || std::ranges::count(written, cause->reason) > 0) continue;
      written.push_back(cause->reason);
      writer.add_sample(1, summary.labels, fmt::format(R"(reason="{}")", to_string(cause->reason)));
    }
  }
}

}  // namespace

void write_values(const Snapshot& snapshot, const SeriesLayout& layout, TextWriter& writer) {
  for (const FamilyLayout& family : layout.families) {
    writer.start_family(family.name, family.help, family.type);
    for (const SampleRun& run : family.runs) write_run(snapshot, run, writer);
  }
  write_coverage(snapshot, layout, writer);
  write_unavailable(snapshot, layout, writer);
  writer.start_family("pmu_window_seconds_total",
                      "Time that the counters cover. Divide their rates by its rate.",
                      prometheus::MetricType::Counter);
  writer.add_sample(snapshot.seconds_in_totals);
}

void write_window_identity(const Snapshot& snapshot, const SeriesLayout& layout, TextWriter& writer) {
  writer.start_family("pmu_cpu_info", "The CPU that is measured.");
  writer.add_sample(1, layout.cpu_info);
  if (snapshot.window_seconds <= 0) return;
  writer.start_family("pmu_window_end_timestamp_seconds", "When the last window ended.");
  writer.add_sample(snapshot.end_timestamp_seconds);
  writer.start_family("pmu_window_duration_seconds", "Length of the last window.");
  writer.add_sample(snapshot.window_seconds);
}

void write_build_info(TextWriter& writer) {
  writer.start_family("pmu_exporter_build_info", "The version of pmu-exporter.");
  writer.add_sample(1, label_text({{"version", PMU_VERSION}}));
}

std::string render_prometheus(const Snapshot& snapshot) {
  const SeriesLayout layout = lay_out(snapshot.table);
  fmt::memory_buffer text;
  TextWriter writer(text);
  write_values(snapshot, layout, writer);
  write_window_identity(snapshot, layout, writer);
  write_build_info(writer);
  return fmt::to_string(text);
}

}  // namespace pmu
