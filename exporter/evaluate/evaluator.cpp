#include "evaluate/evaluator.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace pmu {
namespace {

// Cgroups come and go without end, so those that are gone are forgotten. CPUs come back.
void forget_other_places(std::map<Labels, double>& totals, const std::vector<Labels>& places) {
  std::map<Labels, double> kept;
  for (const Labels& place : places) kept.insert(totals.extract(place));
  totals = std::move(kept);
}

}  // namespace

Evaluator::Evaluator(const Plan& plan, Totals& totals) : plan_(plan), totals_(totals) {
  for (const Sheet& sheet : plan.sheets) {
    std::vector<Source>& sources = sources_.emplace_back();
    for (size_t set = 0; set < plan.sets.size(); ++set) {
      Source source{set, Estimator(plan.sets[set], sheet.subject)};
      for (size_t input = 0; input < sheet.inputs.size(); ++input) {
        const std::optional<Estimate>& estimate = sheet.inputs[input].estimate;
        if (estimate && estimate->set == set)
          source.inputs.emplace_back(input, source.estimator.locate(*estimate));
      }
      if (!source.inputs.empty()) sources.push_back(std::move(source));
    }
  }
  make_table();
}

void Evaluator::set_workloads(const Workloads& workloads) {
  const bool same = workloads.labels == workloads_.labels && workloads.mode == workloads_.mode &&
                    workloads.failure.has_value() == workloads_.failure.has_value();
  if (same) return;
  workloads_ = workloads;
  make_table();
}

void Evaluator::make_table() {
  auto table = std::make_shared<SeriesTable>(SeriesTable{
      .cpu = plan_.cpu, .cgroup_mode = workloads_.mode, .cgroup_mode_reason = workloads_.mode_reason});
  table->metrics.reserve(plan_.metrics.size());
  total_of_value_.clear();
  for (const PlannedMetric& planned : plan_.metrics) {
    Metric& metric = table->metrics.emplace_back(planned.metric);
    if (metric.per_cgroup && !metric.unavailable) metric.unavailable = workloads_.failure;
    const bool has_workloads = metric.per_cgroup && !metric.unavailable && workloads_.labels;
    if (has_workloads) metric.places = workloads_.labels;
    metric.first_value = total_of_value_.size();
    if (metric.kind == SeriesKind::gauge) {
      total_of_value_.resize(metric.first_value + metric.places->size());
      continue;
    }
    std::map<Labels, double>& totals = totals_[{metric.series, metric.labels}];
    if (has_workloads) forget_other_places(totals, *metric.places);
    for (const Labels& place : *metric.places) total_of_value_.push_back(&totals[place]);
  }
  table->value_count = total_of_value_.size();
  table_ = std::move(table);
}

Snapshot Evaluator::evaluate(const Readings& readings) {
  Snapshot snapshot{.table = table_,
                    .values = std::vector<Value>(table_->value_count),
                    .coverage = std::vector<double>(table_->metrics.size(), 1),
                    .window_seconds = readings.window_seconds};
  for (size_t index = 0; index < plan_.sheets.size(); ++index) {
    const Sheet& sheet = plan_.sheets[index];
    const size_t places = table_->metrics[sheet.outputs.front().metric].places->size();
    if (places == 0) continue;
    reset_inputs(sheet, places, readings.window_seconds);
    for (Source& source : sources_[index]) sum_inputs(sheet, source, readings);
    for (size_t place = 0; place < places; ++place) apply_formulas(sheet, place, snapshot);
  }
  return snapshot;
}

// A gauge's inputs are rates, as if the window were a second long. So no gauge depends on its length.
void Evaluator::reset_inputs(const Sheet& sheet, size_t places, double window_seconds) {
  const size_t width = sheet.inputs.size();
  const double duration = sheet.accumulates ? window_seconds : 1;
  inputs_.assign(places * width, 0);
  sums_.assign(places * width, {});
  results_.resize(sheet.graph.size());
  for (size_t input = 0; input < width; ++input) {
    const SheetInput& given = sheet.inputs[input];
    if (given.estimate) continue;
    for (size_t place = 0; place < places; ++place) {
      inputs_[place * width + input] = given.is_duration ? duration : given.by_place[place];
    }
  }
}

void Evaluator::sum_inputs(const Sheet& sheet, Source& source, const Readings& readings) {
  const bool for_cgroups = sheet.subject == Subject::cgroups;
  const ReadingTable& table = (for_cgroups ? readings.workloads : readings.targets)[source.set];
  for (size_t row = 0; row < table.rows(); ++row) {
    const int place = for_cgroups ? static_cast<int>(row) : sheet.place_of_target[source.set][row];
    if (place < 0) continue;
    source.estimator.look_at(table, row);
    for (const auto& [input, copies] : source.inputs) {
      const Count count = source.estimator.estimate(copies);
      const size_t cell = place * sheet.inputs.size() + input;
      if (count.reason != Reason::none) {
        sums_[cell].reason = count.reason;
        // A total keeps what the other CPUs counted. In a gauge, a missing part makes the whole unknown.
        if (!sheet.accumulates) inputs_[cell] = std::numeric_limits<double>::quiet_NaN();
        continue;
      }
      // Each of the host's counters has its own clock, so the time between two reads adds no error.
      const double seconds = sheet.subject == Subject::host ? count.enabled_seconds : readings.window_seconds;
      inputs_[cell] += sheet.accumulates ? count.total : count.total / seconds;
      sums_[cell].coverage = std::min(sums_[cell].coverage, count.coverage);
    }
  }
}

void Evaluator::apply_formulas(const Sheet& sheet, size_t place, Snapshot& snapshot) {
  const size_t width = sheet.inputs.size();
  sheet.graph.evaluate(std::span(inputs_).subspan(place * width, width), results_);
  for (const SheetOutput& output : sheet.outputs) {
    const size_t position = table_->metrics[output.metric].first_value + place;
    Value& value = snapshot.values[position];
    if (!output.excluded.empty() && output.excluded[place]) {
      value.reason = Reason::excluded;
      continue;
    }
    double coverage = 1;
    for (const size_t input : output.inputs) {
      const Sum& sum = sums_[place * width + input];
      coverage = std::min(coverage, sum.coverage);
      if (sum.reason != Reason::none) value.reason = sum.reason;
    }
    value.number = results_[output.value] * output.factor;
    const bool is_defined = std::isfinite(value.number);
    if (!is_defined && value.reason == Reason::none) value.reason = Reason::undefined;
    if (double* total = total_of_value_[position]; total != nullptr) {
      if (is_defined) *total += std::max(value.number, 0.0);
      value.number = *total;
    }
    if (value.reason != Reason::none) continue;
    snapshot.coverage[output.metric] = std::min(snapshot.coverage[output.metric], coverage);
    if (output.threshold && !std::isnan(results_[*output.threshold])) {
      value.threshold = results_[*output.threshold] != 0 ? Threshold::exceeded : Threshold::within;
    }
  }
}

}  // namespace pmu
