#include "evaluate/evaluator.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace pmu {
namespace {

// Cgroups come and go without end, so those that are gone are forgotten. CPUs come back.
void follow_workloads(const std::vector<Labels>& sorted_places, std::map<Labels, double>& totals) {
  auto next = totals.begin();
  for (const Labels& place : sorted_places) {
    while (next != totals.end() && next->first != place && next->first < place) next = totals.erase(next);
    if (next == totals.end() || next->first != place) next = totals.emplace_hint(next, place, 0);
    ++next;
  }
  totals.erase(next, totals.end());
}

template <typename Item>
std::span<Item> take_front(std::span<Item>& items, size_t count) {
  return std::exchange(items, items.subspan(count)).first(count);
}

}  // namespace

Evaluator::Evaluator(const Plan& plan, Totals& totals) : plan_(plan), totals_(totals) {
  for (const MetricBatch& batch : plan.batches) packed_.push_back(pack(batch, plan.sets));
  make_table();
}

Evaluator::~Evaluator() {
  hand_back_totals();
}

Evaluator::PackedBatch Evaluator::pack(const MetricBatch& batch, const std::vector<CounterSet>& sets) {
  PackedBatch packed;
  for (size_t set = 0; set < sets.size(); ++set) {
    Source source{set, Estimator(sets[set], batch.subject)};
    for (uint32_t input = 0; input < batch.inputs.size(); ++input) {
      const std::optional<Estimate>& estimate = batch.inputs[input].estimate;
      if (!estimate || estimate->set != set) continue;
      source.inputs.push_back({input, static_cast<uint32_t>(estimate->groups.size())});
      std::ranges::copy(source.estimator.locate(*estimate), std::back_inserter(source.copies));
    }
    if (!source.inputs.empty()) packed.sources.push_back(std::move(source));
  }
  for (const BatchOutput& output : batch.outputs)
    std::ranges::copy(output.inputs, std::back_inserter(packed.inputs_of_outputs));
  return packed;
}

void Evaluator::set_workloads(const Workloads& workloads) {
  const bool same = workloads.labels == workloads_.labels && workloads.mode == workloads_.mode &&
                    workloads.failure.has_value() == workloads_.failure.has_value();
  if (same) return;
  workloads_ = workloads;
  make_table();
}

void Evaluator::make_table() {
  auto table = std::make_shared<SeriesTable>(SeriesTable{.cpu = plan_.cpu});
  table->metrics.reserve(plan_.metrics.size());
  first_value_of_metric_.clear();
  hand_back_totals();
  for (const PlannedMetric& planned : plan_.metrics) {
    Metric& metric = table->metrics.emplace_back(planned.metric);
    if (metric.subject.has_named_rows() && !metric.unavailable) metric.unavailable = workloads_.failure;
    const bool has_workloads = metric.subject.has_named_rows() && !metric.unavailable && workloads_.labels;
    if (has_workloads) metric.places = workloads_.labels;
    metric.first_value = table->value_count;
    table->value_count += metric.places->size();
    first_value_of_metric_.push_back(metric.first_value);
    if (metric.kind == SeriesKind::gauge) continue;
    std::map<Labels, double>& totals = totals_[{metric.series, metric.labels}];
    size_t value = metric.first_value;
    const auto take = [&](double& total) { running_totals_.push_back({value++, total, &total}); };
    if (has_workloads) {
      follow_workloads(*metric.places, totals);
      for (auto& [place, total] : totals) take(total);
    } else {
      for (const Labels& place : *metric.places) take(totals[place]);
    }
  }
  table_ = std::move(table);
}

Snapshot Evaluator::evaluate(const Readings& readings) {
  Snapshot snapshot{.table = table_,
                    .values = std::vector<Value>(table_->value_count),
                    .window_seconds = readings.window_seconds};
  for (size_t index = 0; index < plan_.batches.size(); ++index) {
    const MetricBatch& batch = plan_.batches[index];
    const size_t places = table_->metrics[batch.outputs.front().metric].places->size();
    if (places == 0) continue;
    reset_inputs(batch, places, readings.window_seconds);
    for (Source& source : packed_[index].sources) sum_inputs(batch, source, readings);
    for (size_t place = 0; place < places; ++place) apply_formulas(batch, packed_[index], place, snapshot);
  }
  add_to_totals(snapshot);
  return snapshot;
}

// A gauge's inputs are rates, as if the window were a second long. So no gauge depends on its length.
void Evaluator::reset_inputs(const MetricBatch& batch, size_t places, double window_seconds) {
  const size_t width = batch.inputs.size();
  const double duration = batch.accumulates ? window_seconds : 1;
  inputs_.assign(places * width, 0);
  sums_.assign(places * width, {});
  results_.resize(batch.graph.size());
  for (size_t input = 0; input < width; ++input) {
    const BatchInput& given = batch.inputs[input];
    if (given.estimate) continue;
    for (size_t place = 0; place < places; ++place) {
      inputs_[place * width + input] = given.is_duration ? duration : given.by_place[place];
    }
  }
}

void Evaluator::sum_inputs(const MetricBatch& batch, Source& source, const Readings& readings) {
  const bool for_cgroups = batch.subject.has_named_rows();
  const ReadingTable& table = (for_cgroups ? readings.workloads : readings.targets)[source.set];
  for (size_t row = 0; row < table.rows(); ++row) {
    const int place = for_cgroups ? static_cast<int>(row) : batch.place_of_target[source.set][row];
    if (place < 0) continue;
    source.estimator.look_at(table, row);
    Estimator::Copies copies = source.copies;
    for (const auto& [input, copy_count] : source.inputs) {
      const Count count = source.estimator.estimate(take_front(copies, copy_count));
      const size_t cell = place * batch.inputs.size() + input;
      if (count.reason != Reason::none) {
        sums_[cell].reason = count.reason;
        // A total keeps what the other CPUs counted. In a gauge, a missing part makes the whole unknown.
        if (!batch.accumulates) inputs_[cell] = std::numeric_limits<double>::quiet_NaN();
        continue;
      }
      // Each of the host's counters has its own clock, so the time between two reads adds no error.
      const double seconds = batch.subject.fills_cpus ? count.enabled_seconds : readings.window_seconds;
      inputs_[cell] += batch.accumulates ? count.total : count.total / seconds;
      sums_[cell].coverage = std::min(sums_[cell].coverage, count.coverage);
    }
  }
}

void Evaluator::apply_formulas(const MetricBatch& batch, const PackedBatch& packed, size_t place,
                               Snapshot& snapshot) {
  const size_t width = batch.inputs.size();
  batch.graph.evaluate(std::span(inputs_).subspan(place * width, width), results_);
  std::span<const uint32_t> later_inputs = packed.inputs_of_outputs;
  for (const BatchOutput& output : batch.outputs) {
    const std::span<const uint32_t> inputs = take_front(later_inputs, output.inputs.size());
    Value& value = snapshot.values[first_value_of_metric_[output.metric] + place];
    if (!output.excluded.empty() && output.excluded[place]) {
      value.reason = Reason::excluded;
      continue;
    }
    double coverage = 1;
    for (const size_t input : inputs) {
      const Sum& sum = sums_[place * width + input];
      coverage = std::min(coverage, sum.coverage);
      if (sum.reason != Reason::none) value.reason = sum.reason;
    }
    value.number = results_[output.value] * output.factor;
    if (!std::isfinite(value.number) && value.reason == Reason::none) value.reason = Reason::undefined;
    if (value.reason != Reason::none) continue;
    value.coverage = coverage;
    if (output.threshold && !std::isnan(results_[*output.threshold])) {
      value.threshold = results_[*output.threshold] != 0 ? Threshold::exceeded : Threshold::within;
    }
  }
}

void Evaluator::add_to_totals(Snapshot& snapshot) {
  for (RunningTotal& total : running_totals_) {
    double& number = snapshot.values[total.value].number;
    if (std::isfinite(number)) total.number += std::max(number, 0.0);
    number = total.number;
  }
}

void Evaluator::hand_back_totals() {
  for (const RunningTotal& total : running_totals_) *total.home = total.number;
  running_totals_.clear();
}

}  // namespace pmu
