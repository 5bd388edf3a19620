#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/snapshot.h"

namespace pmu {

// One counter group in one row.
struct GroupReading {
  uint64_t enabled_ns = 0;
  uint64_t running_ns = 0;
  bool valid = true;  // False if the group was not open, or broke, during the window.
};

// What one counter set has counted in the running window, not scaled. A row is a CPU, an uncore box, a cgroup
// or a command. Every row has the same groups, and a count for each member of each of them.
struct ReadingTable {
  std::string set;
  std::vector<size_t> first_counts{0};  // Where each group's counts begin in a row, and where the last end.
  std::vector<GroupReading> groups;
  std::vector<uint64_t> counts;
  double seconds = 0;  // The window's length, or less if counting began during it.

  size_t groups_per_row() const { return first_counts.size() - 1; }
  size_t rows() const { return groups.empty() ? 0 : groups.size() / groups_per_row(); }

  std::span<GroupReading> groups_of(size_t row) {
    return {&groups[row * groups_per_row()], groups_per_row()};
  }
  std::span<const GroupReading> groups_of(size_t row) const {
    return {&groups[row * groups_per_row()], groups_per_row()};
  }
  // From that group's to the end of the table.
  std::span<uint64_t> counts_of(size_t row, size_t group) {
    return std::span(counts).subspan(offset(row, group));
  }
  std::span<const uint64_t> counts_of(size_t row, size_t group) const {
    return std::span(counts).subspan(offset(row, group));
  }
  size_t offset(size_t row, size_t group) const { return row * first_counts.back() + first_counts[group]; }

  // Makes `row_count` rows of zeros, keeping the memory.
  void reset(size_t row_count) {
    groups.assign(row_count * groups_per_row(), {});
    counts.assign(row_count * first_counts.back(), 0);
  }
};

// The names that a source gives to its rows, or why it has none.
struct RowNames {
  std::shared_ptr<const std::vector<Labels>> labels;  // Sorted, with no repeats.
  std::optional<Unavailable> failure;

  bool operator==(const RowNames&) const = default;
};

// What is known of a CPU's work without its PMU.
struct CpuWitness {
  double seconds = 0;
  std::optional<double> busy_share;
  std::optional<double> cycles_per_second;
};

// The kernel's accounts of a command, and how much of the same its counters saw.
struct TaskWitness {
  struct Work {
    double cpu_seconds = 0;
    double page_faults = 0;
  };

  Work accounted;
  double user_seconds = 0;
  Work counted;
};

// What one source has counted in the running window.
struct SourceReadings {
  Subject subject;
  RowNames names;                           // If the subject has named rows.
  std::vector<const ReadingTable*> tables;  // The source owns them. A set that has none counted nothing.
  bool has_own_counters = false;            // Copies of the first source's, with turns of their own.
  std::map<int, CpuWitness> cpu_witnesses;  // By CPU, while others take turns on the PMU.
  std::optional<TaskWitness> task_witness;
};

struct Readings {
  double window_seconds = 0;
  std::vector<SourceReadings> sources;  // First the one that has the counters.
  bool misses_a_cpu = false;            // One came online during the window, and was not counted.
};

}  // namespace pmu
