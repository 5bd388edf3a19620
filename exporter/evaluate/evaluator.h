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
  std::shared_ptr<const std::vector<Labels>> labels;
  std::optional<Unavailable> failure;
  std::string mode;
  std::string mode_reason;
};

// Turns the readings of a plan into snapshots: estimates each count, sums within places, applies formulas.
class Evaluator {
 public:
  // Both must outlive it.
  Evaluator(const Plan& plan, Totals& totals);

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

  // The inputs of a sheet that come from one counter set.
  struct Source {
    size_t set = 0;
    Estimator estimator;
    std::vector<std::pair<size_t, Estimator::Copies>> inputs;
  };

  void make_table();
  void reset_inputs(const Sheet& sheet, size_t places, double window_seconds);
  void sum_inputs(const Sheet& sheet, Source& source, const Readings& readings);
  void apply_formulas(const Sheet& sheet, size_t place, Snapshot& snapshot);

  const Plan& plan_;
  Totals& totals_;
  Workloads workloads_;
  std::shared_ptr<const SeriesTable> table_;
  std::vector<double*> total_of_value_;       // Null for a gauge's.
  std::vector<std::vector<Source>> sources_;  // For each sheet.

  // Kept from window to window, so that none allocates them. The first two are by place, then by input.
  std::vector<double> inputs_;
  std::vector<Sum> sums_;
  std::vector<double> results_;
};

}  // namespace pmu
