#pragma once

#include <string>
#include <vector>

#include "model/readings.h"
#include "model/snapshot.h"
#include "plan/plan.h"

namespace pmu {

// The one place that decides whether what a working kernel has counted can be believed. It judges each window
// on its own, and adds its objections to the snapshot.
class Credibility {
 public:
  // The plan must outlive it.
  explicit Credibility(const Plan& plan);

  // First the counts of the source that has the counters. What is wrong with them is wrong for all subjects.
  void judge_counts(const SourceReadings& source, Snapshot& snapshot);
  Objection to_event(size_t set, size_t event) const { return verdicts_[set].events[event]; }
  Objection to_row(const SourceReadings& source, size_t set, size_t row) const;

  // Then the values. One that is a little out of range is clamped.
  void judge_values(const Readings& readings, Snapshot& snapshot) const;

 private:
  struct Verdicts {
    std::vector<Objection> events;
    std::vector<Objection> targets;
    Objection any_target = 0;
  };

  void find_still_events(size_t set, const ReadingTable& table, Snapshot& snapshot);
  void check_parts(size_t set, const ReadingTable& table, Snapshot& snapshot);
  void find_missed_work(size_t set, const ReadingTable& table, const SourceReadings& source,
                        Snapshot& snapshot);
  void check_first_level(const std::vector<size_t>& metrics, Snapshot& snapshot) const;

  const Plan& plan_;
  std::vector<Verdicts> verdicts_;                           // For each set.
  std::vector<std::vector<size_t>> events_that_work_moves_;  // Likewise.
  std::vector<size_t> limited_metrics_;                      // Those of whose values something must hold.
  std::vector<std::vector<size_t>> first_levels_;            // Metrics that add up to 1.
};

}  // namespace pmu
