#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pmu {

// One window of one counter group on one target: a CPU, an uncore box, a cgroup or a command.
struct GroupReading {
  uint64_t enabled_ns = 0;
  uint64_t running_ns = 0;
  bool valid = false;  // False if the group was not open, or broke, during the window.
};

// Differences over one window, not scaled. A row is a target. Every row has the same groups in the same
// order, and a count for each member of each of them.
struct ReadingTable {
  size_t groups_per_row = 0;
  size_t counts_per_row = 0;
  std::vector<GroupReading> groups;
  std::vector<uint64_t> counts;

  size_t rows() const { return groups_per_row == 0 ? 0 : groups.size() / groups_per_row; }

  // Makes `row_count` rows of zeros, keeping the memory.
  void reset(size_t row_count) {
    groups.assign(row_count * groups_per_row, {});
    counts.assign(row_count * counts_per_row, 0);
  }
};

struct Readings {
  double window_seconds = 0;
  // One table for each counter set of the plan.
  std::vector<ReadingTable> targets;
  // The same for cgroups, with a row for each workload, summed over the CPUs.
  std::vector<ReadingTable> workloads;
};

}  // namespace pmu
