#pragma once

#include <cstddef>
#include <vector>

#include "counters/bpf/shared.h"
#include "counters/cgroup_counters.h"

namespace pmu {

// The sizes of the BPF program's maps, and where each group is in them.
struct BpfLayout {
  BpfShape shape{};
  std::vector<BpfGroup> groups;
  std::vector<int> cpus;  // Those on which any group is open.

  // The words of both halves of the totals.
  size_t total_words() const;

  // What the kernel charges for the maps, less a few pages of its own bookkeeping.
  size_t map_bytes() const;
};

// Has room for at least `slots` cgroups, and some to spare.
BpfLayout lay_out_maps(const std::vector<WantedGroup>& groups, size_t slots);

}  // namespace pmu
