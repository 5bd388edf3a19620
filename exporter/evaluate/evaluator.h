#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "evaluate/credibility.h"
#include "evaluate/estimator.h"
#include "model/readings.h"
#include "model/snapshot.h"
#include "plan/plan.h"

namespace pmu {

// Turns the readings of a plan into snapshots: estimates each count, sums within places, applies formulas.
class Evaluator {
 public:
  // The plan must outlive it.
  explicit Evaluator(const Plan& plan);

  // Fills in the table, the values and the window's length. A counter's value is what this window adds to it.
  Snapshot evaluate(const Readings& readings);

 private:
  // One input at one place.
  struct Sum {
    double coverage = 1;
    Reason reason = Reason::none;
    Objection objection = 0;
  };

  // The inputs of a batch that come from one counter set.
  struct SetInputs {
    struct Input {
      uint32_t number = 0;
      uint32_t copy_count = 0;
      uint32_t event = 0;
      bool doubles_lone_threads = false;
    };

    size_t set = 0;
    Estimator estimator;
    std::vector<Input> inputs;
    std::vector<Estimator::Copy> copies;  // Those of each input in turn.
  };

  // A window finds the caches cold, so what it needs of the plan's many small lists lies here in a few.
  struct PackedBatch {
    std::vector<SetInputs> sets;
    std::vector<uint32_t> inputs_of_outputs;  // Those of each output in turn.
  };

  static PackedBatch pack(const MetricBatch& batch, const std::vector<CounterSet>& sets);
  void follow_row_names(const Readings& readings);
  void make_table();
  void reset_inputs(const MetricBatch& batch, size_t places, double window_seconds);
  void sum_inputs(const MetricBatch& batch, SetInputs& inputs, const SourceReadings& source,
                  double window_seconds);
  void apply_formulas(const MetricBatch& batch, const PackedBatch& packed, size_t place, Snapshot& snapshot);

  const Plan& plan_;
  Credibility credibility_;
  std::map<Subject, RowNames> row_names_;
  std::shared_ptr<const SeriesTable> table_;
  std::vector<size_t> first_value_of_metric_;
  std::vector<PackedBatch> packed_;

  // Kept from window to window, so that none allocates them. The first two are by place, then by input.
  std::vector<double> inputs_;
  std::vector<Sum> sums_;
  std::vector<double> results_;
};

}  // namespace pmu
