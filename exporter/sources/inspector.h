#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/readings.h"
#include "plan/plan.h"

namespace pmu {

struct TargetRef {
  size_t set = 0;
  size_t target = 0;

  auto operator<=>(const TargetRef&) const = default;
};

struct Findings {
  std::vector<TargetRef> broken;      // To be reopened.
  std::optional<TargetRef> starving;  // A group there has had no turn for far longer than a rotation.
};

// Watches the host's readings from window to window for counters that have stopped.
class Inspector {
 public:
  // The plan must outlive it.
  explicit Inspector(const Plan& plan);

  // Also marks the readings of broken targets as not valid. `gone` are CPUs known to have been offline.
  Findings inspect(std::vector<ReadingTable>& tables, CpuList gone);

 private:
  struct History {
    std::vector<uint64_t> waited_ns;  // For each group on each target, since its last turn.
    std::vector<size_t> watched;      // The counts of a row that should always move,
    std::vector<size_t> group_of_watched;
    std::vector<bool> was_moving;  // and whether they did, for each target.
  };

  bool has_stopped_counter(size_t set, const ReadingTable& table, size_t row);
  bool has_starving_group(size_t set, const ReadingTable& table, size_t row);

  const Plan& plan_;
  std::vector<History> histories_;
};

}  // namespace pmu
