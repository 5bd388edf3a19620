#include "model/snapshot.h"

#include <algorithm>
#include <cmath>

namespace pmu {

double display_value(const Metric& metric, double number, double window_seconds) {
  return number * metric.display_factor * std::pow(window_seconds, metric.window_power);
}

std::span<const Value> values_of(const Snapshot& snapshot, const Metric& metric) {
  return std::span(snapshot.values).subspan(metric.first_value, metric.places->size());
}

bool has_value(const Snapshot& snapshot, const Metric& metric) {
  return std::ranges::any_of(values_of(snapshot, metric),
                             [](const Value& value) { return value.reason == Reason::none; });
}

Unavailable why_absent(const Snapshot& snapshot, const Value& value) {
  if (value.objection != 0) return {value.reason, snapshot.objections[value.objection - 1]};
  return {value.reason, std::string(describe(value.reason))};
}

std::optional<Unavailable> unavailability(const Snapshot& snapshot, const Metric& metric) {
  if (metric.unavailable) return metric.unavailable;
  const auto values = values_of(snapshot, metric);
  auto absent = std::ranges::find_if(values, [](const Value& value) {
    return value.reason != Reason::none && value.reason != Reason::undefined;
  });
  if (absent == values.end() && !has_value(snapshot, metric)) absent = values.begin();
  if (absent == values.end()) return std::nullopt;
  return why_absent(snapshot, *absent);
}

void add_cause(Causes& causes, const Metric& metric, const std::optional<Unavailable>& cause) {
  if (cause && metric.kind != SeriesKind::total) causes[*cause].push_back(&metric);
}

Causes causes_of(const Snapshot& snapshot) {
  Causes causes;
  for (const Metric& metric : snapshot.table->metrics)
    add_cause(causes, metric, unavailability(snapshot, metric));
  return causes;
}

}  // namespace pmu
