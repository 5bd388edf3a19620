#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace pmu {

enum class CgroupMode : uint8_t { automatic, bpf, kernel };

// The config's `cgroups:`, less its `groups`.
struct CgroupSettings {
  std::vector<std::string> match;  // Globs below the cgroup root, "kubernetes" or "slurm".
  size_t limit = 1000;
  CgroupMode mode = CgroupMode::automatic;             // `mode:` auto, bpf or kernel.
  std::string cgroupfs = "/sys/fs/cgroup";             // --path.cgroupfs
  std::string container_logs = "/var/log/containers";  // --path.container-logs

  bool operator==(const CgroupSettings&) const = default;
};

}  // namespace pmu
