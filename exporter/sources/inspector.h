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

struct Inspection {
  std::vector<TargetRef> broken;  // To be reopened.
  std::optional<TargetRef> starving;
};

// Watches the host's readings from window to window for counters that have stopped.
class Inspector {
 public:
  using Tables = std::span<ReadingTable* const>;  // For each set of the plan.

  // The plan must outlive it.
  explicit Inspector(const Plan& plan);

  // Also marks the readings of broken targets as not valid. `gone` are CPUs known to have been offline.
  Inspection inspect(Tables tables, CpuList gone) const;
  // Once for each window, at its end.
  void remember(Tables tables);

 private:
  // A member of a group whose count should always move.
  struct Watched {
    size_t group = 0;
    size_t member = 0;
  };

  struct History {
    std::vector<uint64_t> waited_ns;  // For each group on each target, since its last turn.
    std::vector<Watched> watched;
    std::vector<bool> was_moving;  // For each of those on each target.
  };

  bool has_stopped_counter(size_t set, const ReadingTable& table, size_t row) const;
  bool has_starving_group(size_t set, const ReadingTable& table, size_t row) const;

  const Plan& plan_;
  std::vector<History> histories_;
};

}  // namespace pmu
