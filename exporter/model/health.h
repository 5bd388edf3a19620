#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/reason.h"

namespace pmu {

struct CgroupHealth {
  std::string mode;         // "bpf" or "kernel"; empty if neither could be set up.
  std::string mode_reason;  // Why it is not "bpf": configured, permission, limit or unsupported.
  std::string mode_detail;  // Why this mode, in a sentence, with the fix if there is one.
  size_t watched = 0;
  size_t over_limit = 0;  // Past `limit` or the descriptor budget, or refused by the kernel.
  size_t bpf_map_bytes = 0;
  std::optional<Unavailable> failure;  // Set while no cgroup can be counted at all.
};

// The sampler's account of itself. Each source adds its own part.
struct SamplerHealth {
  bool paused = false;
  bool rotating = false;
  size_t open_counters = 0;
  size_t counter_groups = 0;  // Summed over all targets: the reads of one window.
  uint64_t windows = 0;
  uint64_t plans = 0;
  uint64_t reopened_groups = 0;
  uint64_t failures = 0;           // Windows and plans that ended in an error.
  double window_cost_seconds = 0;  // How long it took to read and evaluate this window.
  std::optional<CgroupHealth> cgroups;
};

}  // namespace pmu
