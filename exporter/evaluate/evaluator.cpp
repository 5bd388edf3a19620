#include "evaluate/evaluator.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace pmu {
namespace {

template <typename Item>
std::span<Item> take_front(std::span<Item>& items, size_t count) {
  return std::exchange(items, items.subspan(count)).first(count);
}

}  // namespace

Evaluator::Evaluator(const Plan& plan) : plan_(plan), credibility_(plan) {
  for (const MetricBatch& batch : plan.batches) packed_.push_back(pack(batch, plan.sets));
  make_table();
}

Evaluator::PackedBatch Evaluator::pack(const MetricBatch& batch, const std::vector<CounterSet>& sets) {
  PackedBatch packed;
  for (size_t set = 0; set < sets.size(); ++set) {
    SetInputs of_set{set, Estimator(sets[set])};
    for (uint32_t input = 0; input < batch.inputs.size(); ++input) {
      const std::optional<Estimate>& estimate = batch.inputs[input].estimate;
      if (!estimate || estimate->set != set) continue;
      of_set.inputs.push_back({input, static_cast<uint32_t>(estimate->groups.size()),
                               static_cast<uint32_t>(estimate->event), estimate->doubles_lone_threads});
      std::ranges::copy(of_set.estimator.locate(*estimate), std::back_inserter(of_set.copies));
    }
    if (!of_set.inputs.empty()) packed.sets.push_back(std::move(of_set));
  }
  for (const BatchOutput& output : batch.outputs)
    std::ranges::copy(output.inputs, std::back_inserter(packed.inputs_of_outputs));
  return packed;
}

void Evaluator::follow_row_names(const Readings& readings) {
  for (const SourceReadings& rows : readings.sources) {
    if (!rows.subject.has_named_rows() || row_names_[rows.subject] == rows.names) continue;
    row_names_[rows.subject] = rows.names;
    make_table();
  }
}

void Evaluator::make_table() {
  auto table = std::make_shared<SeriesTable>(SeriesTable{.cpu = plan_.cpu});
  table->metrics.reserve(plan_.metrics.size());
  first_value_of_metric_.clear();
  for (const PlannedMetric& planned : plan_.metrics) {
    Metric& metric = table->metrics.emplace_back(planned.metric);
    if (const auto names = row_names_.find(metric.subject);
        names != row_names_.end() && !metric.unavailable) {
      metric.unavailable = names->second.failure;
      if (!metric.unavailable) metric.places = names->second.labels;
    }
    metric.first_value = table->value_count;
    table->value_count += metric.places->size();
    first_value_of_metric_.push_back(metric.first_value);
  }
  table_ = std::move(table);
}

Snapshot Evaluator::evaluate(const Readings& readings) {
  follow_row_names(readings);
  Snapshot snapshot{.table = table_,
                    .values = std::vector<Value>(table_->value_count),
                    .window_seconds = readings.window_seconds};
  credibility_.judge_counts(readings.sources.front(), snapshot);
  for (size_t index = 0; index < plan_.batches.size(); ++index) {
    const MetricBatch& batch = plan_.batches[index];
    const size_t places = table_->metrics[batch.outputs.front().metric].places->size();
    if (places == 0) continue;
    reset_inputs(batch, places, readings.window_seconds);
    const auto source = std::ranges::find(readings.sources, batch.subject, &SourceReadings::subject);
    for (SetInputs& inputs : packed_[index].sets) {
      if (source != readings.sources.end()) sum_inputs(batch, inputs, *source, readings.window_seconds);
    }
    for (size_t place = 0; place < places; ++place) apply_formulas(batch, packed_[index], place, snapshot);
  }
  credibility_.judge_values(readings, snapshot);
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

void Evaluator::sum_inputs(const MetricBatch& batch, SetInputs& inputs, const SourceReadings& source,
                           double window_seconds) {
  const auto found = std::ranges::find(source.tables, plan_.sets[inputs.set].pmu, &ReadingTable::set);
  if (found == source.tables.end()) return;
  const ReadingTable& table = **found;
  const double share_of_window = table.seconds < window_seconds ? table.seconds / window_seconds : 1;
  for (size_t row = 0; row < table.rows(); ++row) {
    const int place =
        batch.subject.has_named_rows() ? static_cast<int>(row) : batch.place_of_target[inputs.set][row];
    if (place < 0) continue;
    const Objection to_row = credibility_.to_row(source, inputs.set, row);
    inputs.estimator.look_at(table, row);
    Estimator::Copies copies = inputs.copies;
    for (const auto& [input, copy_count, event, doubles_lone_threads] : inputs.inputs) {
      Count count = inputs.estimator.estimate(take_front(copies, copy_count));
      if (doubles_lone_threads && plan_.sets[inputs.set].targets[row].is_lone_thread) count.total *= 2;
      const Objection objection = std::max(to_row, credibility_.to_event(inputs.set, event));
      if (objection != 0) count.reason = Reason::unreliable;
      const size_t cell = place * batch.inputs.size() + input;
      if (count.reason != Reason::none) {
        sums_[cell].reason = count.reason;
        sums_[cell].objection = objection;
        // A total keeps what the other CPUs counted. In a gauge, a missing part makes the whole unknown.
        if (!batch.accumulates) inputs_[cell] = std::numeric_limits<double>::quiet_NaN();
        continue;
      }
      // A counter of a whole CPU has its own clock, so the time between two reads adds no error.
      const double seconds = batch.subject.fills_cpus ? count.enabled_seconds : table.seconds;
      inputs_[cell] += batch.accumulates ? count.total : count.total / seconds;
      sums_[cell].coverage = std::min(sums_[cell].coverage, count.coverage * share_of_window);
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
      if (sum.reason == Reason::none || value.objection != 0) continue;
      value.reason = sum.reason;
      value.objection = sum.objection;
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

}  // namespace pmu
