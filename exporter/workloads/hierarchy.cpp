#include "workloads/hierarchy.h"

#include <algorithm>

#include "base/files.h"
#include "base/text.h"

namespace pmu {
namespace {

// The marks are files that Documentation/admin-guide/cgroup-v1/cgroups.rst and cgroup-v2.rst put in every
// cgroup, only in the root (release_agent), or everywhere but there (cgroup.type).
std::optional<Hierarchy> hierarchy_at(const std::string& folder) {
  if (path_exists(folder + "/cgroup.controllers")) {
    return Hierarchy{.folder = folder, .is_whole = !path_exists(folder + "/cgroup.type")};
  }
  if (path_exists(folder + "/tasks")) {
    return Hierarchy{.folder = folder, .is_v1 = true, .is_whole = path_exists(folder + "/release_agent")};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Hierarchy> find_hierarchy(const std::string& cgroupfs) {
  if (auto mount = hierarchy_at(cgroupfs)) return mount;
  const std::string prefix = cgroupfs + "/";
  for (const std::string& name : list_folder(cgroupfs)) {
    if (std::ranges::count(split(name, ','), "perf_event") == 0) continue;
    if (auto mount = hierarchy_at(prefix + name)) return mount;
  }
  // A controller that no v1 mount has taken belongs to v2.
  return hierarchy_at(prefix + "unified");
}

}  // namespace pmu
