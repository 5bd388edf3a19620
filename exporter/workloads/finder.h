#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/snapshot.h"
#include "workloads/folder_cache.h"
#include "workloads/layouts.h"
#include "workloads/settings.h"

namespace pmu {

struct Cgroup {
  uint64_t id = 0;   // The kernel's. A cgroup that is made again under the same path has a higher one.
  std::string path;  // As in /proc/PID/cgroup.
  Labels labels;
};

// Keeps a list of the cgroups that the settings match.
class CgroupFinder {
 public:
  // Cgroups further below the root are not looked at; they count towards their ancestors.
  static constexpr size_t kDeepestLevel = 32;

  // `root` is the folder of the hierarchy. The list is empty until the first refresh.
  CgroupFinder(const CgroupSettings& settings, std::string root);

  // Brings the list up to date. Returns false, at almost no cost, if no folder of interest changed.
  bool refresh();

  // The oldest first.
  const std::vector<Cgroup>& cgroups() const { return cgroups_; }

 private:
  struct Walk {
    ContainerNames containers;
    std::vector<std::string> names;  // Those of the path being visited.
  };

  void visit(uint64_t id, const std::string& path, Walk& walk);
  std::optional<Labels> workload_labels(const std::string& path, const ContainerNames& containers) const;

  std::string root_;
  std::string container_logs_;
  std::vector<PathGlob> globs_;
  bool wants_kubernetes_ = false;
  bool wants_slurm_ = false;

  FolderCache folders_;
  uint64_t root_id_ = 0;
  uint64_t container_logs_id_ = 0;
  std::vector<Cgroup> cgroups_;
};

}  // namespace pmu
