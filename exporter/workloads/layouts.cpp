#include "workloads/layouts.h"

#include <fnmatch.h>

#include <algorithm>

#include "base/text.h"

namespace pmu {
namespace {

constexpr std::string_view kAnyNames = "**";
constexpr std::string_view kHexadecimal = "0123456789abcdef";
constexpr size_t kContainerIdLength = 64;
// The kubelet cuts the names of its links to 255 bytes, and the id is what suffers.
constexpr size_t kShortestCutId = 8;
// The kubelet's and Slurm's trees start this near the root, even on a node that is itself a container:
// /system.slice/docker-ID.scope/kubelet.slice/kubelet-kubepods.slice.
constexpr int kDeepestTreeStart = 4;

bool consists_of(std::string_view text, std::string_view letters) {
  return text.find_first_not_of(letters) == std::string_view::npos;
}

std::string_view last_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

std::string_view parent_of(std::string_view path) {
  return path.substr(0, path.rfind('/'));
}

bool is_near_root(std::string_view path) {
  return std::ranges::count(path, '/') < kDeepestTreeStart;
}

bool is_of_kubelet(std::string_view path) {
  return path.find("kubepods") != std::string_view::npos;
}

// The id in ID, RUNTIME-ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID.
std::optional<std::string_view> id_in_name(std::string_view name) {
  constexpr std::string_view kScope = ".scope";
  if (name.ends_with(kScope)) name.remove_suffix(kScope.size());
  if (name.size() < kContainerIdLength) return std::nullopt;
  const std::string_view prefix = name.substr(0, name.size() - kContainerIdLength);
  const std::string_view id = name.substr(prefix.size());
  const bool stands_apart = prefix.empty() || prefix.ends_with('-') || prefix.ends_with(':');
  if (!stands_apart || !consists_of(id, kHexadecimal)) return std::nullopt;
  return id;
}

// v2 has [NODE_]slurmstepd.scope/JOB, and v1 has slurm[_NODE]/uid_N/JOB.
bool is_parent_of_jobs(std::string_view path) {
  const std::string_view name = last_name(path);
  return name.ends_with("slurmstepd.scope") ||
         (name.starts_with("uid_") && last_name(parent_of(path)).starts_with("slurm"));
}

// An "s" and 13 digits of Crockford's base 32.
bool is_sluid(std::string_view name) {
  constexpr size_t kLength = 14;
  return name.size() == kLength && name.starts_with('s') &&
         consists_of(name.substr(1), "0123456789ABCDEFGHJKMNPQRSTVWXYZ");
}

// systemd's names hold backslashes (\x2d), so those escape nothing.
bool name_matches(const std::string& pattern, const std::string& name) {
  return pattern == "*" || pattern == name || fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
}

}  // namespace

PathGlob::PathGlob(std::string_view pattern) {
  for (const std::string_view part : split(pattern, '/')) {
    if (part != ".") parts_.emplace_back(part);
  }
}

PathGlob::Verdict PathGlob::judge(const std::vector<std::string>& names) const {
  // reached[i] says whether the names so far can use up exactly the first i parts.
  std::vector<bool> reached(parts_.size() + 1);
  const auto pass_over_any_names = [&] {
    for (size_t part = 0; part < parts_.size(); ++part) {
      if (reached[part] && parts_[part] == kAnyNames) reached[part + 1] = true;
    }
  };
  reached.front() = true;
  pass_over_any_names();
  for (const std::string& name : names) {
    reached.back() = false;
    for (size_t part = parts_.size(); part-- > 0;) {
      if (!reached[part] || parts_[part] == kAnyNames) continue;
      reached[part] = false;
      if (name_matches(parts_[part], name)) reached[part + 1] = true;
    }
    pass_over_any_names();
  }
  const auto whole = reached.end() - 1;
  return {.matches = *whole, .may_match_below = std::find(reached.begin(), whole, true) != whole};
}

std::optional<std::string_view> container_id(std::string_view path) {
  const std::string_view name = last_name(path);
  // CRI-O's monitor of a container has a cgroup beside it, under the same id.
  if (!is_of_kubelet(path) || name.starts_with("crio-conmon-")) return std::nullopt;
  return id_in_name(name);
}

bool may_hold_containers(std::string_view path) {
  return is_of_kubelet(path) ? !id_in_name(last_name(path)) : is_near_root(path);
}

std::optional<std::string_view> slurm_job(std::string_view path) {
  constexpr std::string_view kJob = "job_";
  if (!is_parent_of_jobs(parent_of(path))) return std::nullopt;
  const std::string_view name = last_name(path);
  if (is_sluid(name)) return name;
  if (!name.starts_with(kJob) || name == kJob) return std::nullopt;
  const std::string_view number = name.substr(kJob.size());
  if (!consists_of(number, "0123456789")) return std::nullopt;
  return number;
}

bool may_hold_slurm_jobs(std::string_view path) {
  return is_parent_of_jobs(path) || (is_near_root(path) && !is_parent_of_jobs(parent_of(path)));
}

void ContainerNames::add_link(std::string_view name) {
  constexpr std::string_view kLog = ".log";
  if (!name.ends_with(kLog)) return;
  name.remove_suffix(kLog.size());
  const size_t dash = name.rfind('-');
  if (dash == std::string_view::npos) return;
  const std::string_view id = name.substr(dash + 1);
  // Kubernetes allows no underscore in any of the three names.
  const auto names = split(name.substr(0, dash), '_');
  if (names.size() != 3 || !consists_of(id, kHexadecimal)) return;
  by_id_.emplace(id, Labels{{"namespace", std::string(names[1])},
                            {"pod", std::string(names[0])},
                            {"container", std::string(names[2])}});
}

std::optional<Labels> ContainerNames::find(std::string_view id) const {
  // An id that was cut sorts just before the whole one.
  auto entry = by_id_.upper_bound(id);
  if (entry == by_id_.begin()) return std::nullopt;
  --entry;
  if (entry->first.size() < kShortestCutId || !id.starts_with(entry->first)) return std::nullopt;
  return entry->second;
}

}  // namespace pmu
