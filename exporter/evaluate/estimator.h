#pragma once

#include <span>
#include <vector>

#include "model/readings.h"
#include "plan/plan.h"

namespace pmu {

// What an event did on one target in one window.
struct Count {
  double total = 0;  // Over all the time that it was enabled.
  double enabled_seconds = 0;
  double coverage = 1;
  Reason reason = Reason::none;
};

// The only code that knows about multiplexing. It scales the counts of one counter set.
class Estimator {
 public:
  // One of an estimate's groups, and where its count is in a row.
  struct Copy {
    uint16_t group = 0;
    uint16_t anchors = 0;  // Those that scale it, as bits; the same in all copies.
    uint32_t count = 0;
  };
  using Copies = std::span<const Copy>;

  explicit Estimator(const CounterSet& set);

  std::vector<Copy> locate(const Estimate& estimate) const;

  // Turns to one target's row, which must outlive the estimates made from it.
  void look_at(const ReadingTable& table, size_t row);
  Count estimate(Copies copies) const;

 private:
  struct Anchor {
    size_t event = 0;
    std::vector<size_t> counts;  // For each group.
    double rate = 0;             // In the current row, over all groups.
  };

  size_t position_of(size_t event, size_t group) const;
  double activity(Copies copies, double running_ns) const;

  const CounterSet& set_;
  std::vector<size_t> first_counts_;  // As in the set's tables.
  std::vector<Anchor> anchors_;
  std::span<const GroupReading> groups_;
  std::span<const uint64_t> counts_;
  double all_running_ns_ = 0;
};

}  // namespace pmu
