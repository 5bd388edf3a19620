#pragma once

#include <optional>
#include <string>

namespace pmu {

// The tree of cgroups that perf events follow.
struct Hierarchy {
  std::string folder;
  bool is_v1 = false;
  bool is_whole = true;  // False for the part that a container with its own cgroup namespace sees.
};

// `cgroupfs` is a cgroup mount, or the folder of such mounts on a v1 or hybrid host.
std::optional<Hierarchy> find_hierarchy(const std::string& cgroupfs);

}  // namespace pmu
