#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "evaluate/estimator.h"
#include "model/readings.h"
#include "model/snapshot.h"
#include "plan/plan.h"

namespace pmu {

// The counters' values by series and labels, and then by place. They outlive plans, so that they never fall.
using Totals = std::map<std::pair<std::string, Labels>, std::map<Labels, double>>;

// The cgroups that a window's readings are for.
struct Workloads {
  std::shared_ptr<const std::vector<Labels>> labels;  // Sorted, with no repeats.
  std::optional<Unavailable> failure;
  std::string mode;
  std::string mode_reason;
};

// Turns the readings of a plan into snapshots: estimates each count, sums within places, applies formulas.
class Evaluator {
 public:
  // Both must outlive it. It works on a copy of the totals, and hands that back when it ends.
  Evaluator(const Plan& plan, Totals& totals);
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator();

  // Makes a new table of series if the workloads differ from the last ones.
  void set_workloads(const Workloads& workloads);

  // Fills in the table, the values, the coverage and the window's length, and adds to the totals.
  Snapshot evaluate(const Readings& readings);

 private:
  // One input at one place.
  struct Sum {
    double coverage = 1;
    Reason reason = Reason::none;
  };

  // The inputs of a batch that come from one counter set.
  struct Source {
    struct Input {
      uint32_t number = 0;
      uint32_t copy_count = 0;
    };

    size_t set = 0;
    Estimator estimator;
    std::vector<Input> inputs;
    std::vector<Estimator::Copy> copies;  // Those of each input in turn.
  };

  // A window finds the caches cold, so what it needs of the plan's many small lists lies here in a few.
  struct PackedBatch {
    std::vector<Source> sources;
    std::vector<uint32_t> inputs_of_outputs;  // Those of each output in turn.
  };

  struct RunningTotal {
    size_t value = 0;  // Its position in a snapshot.
    double number = 0;
    double* home = nullptr;
  };

  static PackedBatch pack(const MetricBatch& batch, const std::vector<CounterSet>& sets);
  void make_table();
  void reset_inputs(const MetricBatch& batch, size_t places, double window_seconds);
  void sum_inputs(const MetricBatch& batch, Source& source, const Readings& readings);
  void apply_formulas(const MetricBatch& batch, const PackedBatch& packed, size_t place, Snapshot& snapshot);
  void add_to_totals(Snapshot& snapshot);
  void hand_back_totals();

  const Plan& plan_;
  Totals& totals_;
  Workloads workloads_;
  std::shared_ptr<const SeriesTable> table_;
  std::vector<size_t> first_value_of_metric_;
  std::vector<RunningTotal> running_totals_;
  std::vector<PackedBatch> packed_;

  // Kept from window to window, so that none allocates them. The first two are by place, then by input.
  std::vector<double> inputs_;
  std::vector<Sum> sums_;
  std::vector<double> results_;
};

}  // namespace pmu
