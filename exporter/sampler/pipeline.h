#pragma once

#include <memory>
#include <optional>

#include "evaluate/evaluator.h"
#include "evaluate/totals.h"
#include "plan/planner.h"
#include "sources/negotiator.h"
#include "sources/source.h"

namespace pmu {

enum class WindowKind : uint8_t {
  whole,
  early,    // The running window so far. It goes on, and the totals do not move.
  dropped,  // Its counts are not to be believed, and all counters are reopened.
};

// What all commands share: it plans, opens counters, and turns windows into snapshots. It has no thread, and
// never decides when.
class Pipeline {
 public:
  // Both must outlive it.
  Pipeline(const Kernel& kernel, Negotiator& negotiator) : kernel_(kernel), negotiator_(negotiator) {}

  // Closes and opens only the sets that differ, and says whether there were any. The running window goes on,
  // and what the closed sets have counted goes into its totals. The first plan begins the first window.
  bool replan(const Job& job, const Machine& machine, PlanOptions options);
  bool has_refusals_to_retry() const;

  // These three need a plan.
  Snapshot read(WindowKind kind, Findings& findings);
  const Plan& plan() const { return run_->plan; }
  const SamplerHealth& health() const { return health_; }

  // After an error. The first allocates nothing, and the second also gives the reason for each metric.
  void close();
  Snapshot give_up(const Unavailable& why);

 private:
  // One plan at work. Each member refers to those before it.
  struct Run {
    Job job;
    Machine machine;
    Plan plan;
    OpenSets sets;
    Sources sources;
    std::optional<Evaluator> evaluator;
  };

  bool open_plan(Run& next, PlanOptions& options, bool is_last_try);
  std::shared_ptr<OpenSet> find_open(const CounterSet& set) const;
  bool learn_from_trials(const Plan& plan);
  bool fits_beside_current(const Run& next) const;
  void start(Run& next);
  void retire(const Run& next);
  void read_sources(const Run& run, Duration now, Findings* findings);
  void note_health();
  void stamp(Snapshot& snapshot, const Moment& end) const;

  const Kernel& kernel_;
  Negotiator& negotiator_;
  std::unique_ptr<Run> run_;
  Plan last_plan_;  // Before an error, for the names of its metrics.
  std::optional<Duration> window_start_;
  Readings readings_;
  Totals totals_;
  SamplerHealth health_;
  bool ran_out_of_descriptors_ = false;
};

}  // namespace pmu
