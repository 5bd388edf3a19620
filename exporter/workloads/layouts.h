#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/snapshot.h"

// What the names of cgroups mean. A path is as in /proc/PID/cgroup, such as "/system.slice/cron.service".
namespace pmu {

// A pattern over paths. Shell wildcards stand for part of one name, and `**` for any number of names.
class PathGlob {
 public:
  struct Verdict {
    bool matches = false;
    bool may_match_below = false;
  };

  explicit PathGlob(std::string_view pattern);

  // `names` are those of a path, from the root down.
  Verdict judge(const std::vector<std::string>& names) const;

 private:
  std::vector<std::string> parts_;
};

// The runtime's id of the Kubernetes container that has this cgroup.
std::optional<std::string_view> container_id(std::string_view path);
bool may_hold_containers(std::string_view path);

// The number of the Slurm job that has this cgroup, or its SLUID where the folder is named by that.
std::optional<std::string_view> slurm_job(std::string_view path);
bool may_hold_slurm_jobs(std::string_view path);

// The names of containers, from the kubelet's links to their logs: POD_NAMESPACE_CONTAINER-ID.log.
class ContainerNames {
 public:
  // Ignores a name of any other form.
  void add_link(std::string_view name);

  // `namespace`, `pod` and `container`.
  std::optional<Labels> find(std::string_view id) const;

 private:
  std::map<std::string, Labels, std::less<>> by_id_;
};

}  // namespace pmu
