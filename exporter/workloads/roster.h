#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "model/snapshot.h"
#include "workloads/finder.h"

namespace pmu {

// Which cgroups are being counted. Each keeps a slot, a small number, for as long as it exists, and those
// with equal labels share a row of the readings.
class Roster {
 public:
  struct Actions {
    std::function<bool(size_t slot, const Cgroup&)> start;  // False if the cgroup cannot be counted.
    std::function<void(size_t slot)> stop;
  };

  explicit Roster(size_t limit) : limit_(limit) {}

  // Stops the cgroups that are gone, then gives the free slots to the oldest of the others. `found` is in
  // the order of ids. No cgroup ever loses its slot to another.
  void update(const std::vector<Cgroup>& found, const Actions& actions);

  size_t watched() const { return watched_; }

  // Empty for a free slot.
  const std::vector<std::optional<size_t>>& row_of_slot() const { return row_of_slot_; }

  // The labels of each row, sorted: the same pointer for as long as they stay the same.
  const std::shared_ptr<const std::vector<Labels>>& rows() const { return rows_; }

 private:
  void assign_rows(const std::vector<const Cgroup*>& by_slot);

  size_t limit_;
  size_t watched_ = 0;
  std::vector<std::optional<uint64_t>> id_of_slot_;
  std::vector<std::optional<size_t>> row_of_slot_;
  std::shared_ptr<const std::vector<Labels>> rows_ = std::make_shared<const std::vector<Labels>>();
};

}  // namespace pmu
