#include "workloads/finder.h"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace pmu {
namespace {

// 0 for a folder that is not there.
uint64_t inode_of(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

Labels path_labels(const std::string& path) {
  return {{"cgroup", path.empty() ? "/" : path}};
}

}  // namespace

CgroupFinder::CgroupFinder(const CgroupSettings& settings, std::string root)
    : root_(std::move(root)), container_logs_(settings.container_logs) {
  for (const std::string& pattern : settings.match) {
    if (equal_ignoring_case(pattern, "kubernetes")) {
      wants_kubernetes_ = true;
    } else if (equal_ignoring_case(pattern, "slurm")) {
      wants_slurm_ = true;
    } else {
      globs_.emplace_back(pattern);
    }
  }
}

bool CgroupFinder::refresh() {
  // No watched parent reports on these two, and the kubelet may make its folder after we start.
  const uint64_t root_id = inode_of(root_);
  const uint64_t logs_id = wants_kubernetes_ ? inode_of(container_logs_) : 0;
  if (!folders_.refresh() && root_id == root_id_ && logs_id == container_logs_id_) return false;
  root_id_ = root_id;
  container_logs_id_ = logs_id;

  Walk walk;
  if (logs_id != 0) {
    for (const auto& link : folders_.list(logs_id, container_logs_, FolderCache::Content::files)) {
      walk.containers.add_link(link.name);
    }
  }
  cgroups_.clear();
  if (root_id != 0) visit(root_id, "", walk);
  folders_.forget_unused();
  std::ranges::sort(cgroups_, {}, &Cgroup::id);
  return true;
}

void CgroupFinder::visit(uint64_t id, const std::string& path, Walk& walk) {
  std::optional<Labels> labels = workload_labels(path, walk.containers);
  bool look_below =
      (wants_kubernetes_ && may_hold_containers(path)) || (wants_slurm_ && may_hold_slurm_jobs(path));
  for (const PathGlob& glob : globs_) {
    const PathGlob::Verdict verdict = glob.judge(walk.names);
    if (verdict.matches && !labels) labels = path_labels(path);
    look_below |= verdict.may_match_below;
  }
  if (labels) cgroups_.push_back({.id = id, .path = path.empty() ? "/" : path, .labels = std::move(*labels)});
  if (!look_below || walk.names.size() == kDeepestLevel) return;

  for (const auto& child : folders_.list(id, root_ + path, FolderCache::Content::folders)) {
    walk.names.push_back(child.name);
    visit(child.id, path + "/" + child.name, walk);
    walk.names.pop_back();
  }
}

std::optional<Labels> CgroupFinder::workload_labels(const std::string& path,
                                                    const ContainerNames& containers) const {
  if (const auto id = wants_kubernetes_ ? container_id(path) : std::nullopt) {
    if (auto named = containers.find(*id)) return named;
    return path_labels(path);
  }
  if (const auto job = wants_slurm_ ? slurm_job(path) : std::nullopt) {
    return Labels{{"slurm_job", std::string(*job)}};
  }
  return std::nullopt;
}

}  // namespace pmu
