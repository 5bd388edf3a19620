#include "sources/cgroup_watch.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "workloads/finder.h"
#include "workloads/hierarchy.h"
#include "workloads/roster.h"

namespace pmu {
namespace {

Reason reason_of(const std::system_error& error) {
  switch (error.code().value()) {
    case EACCES:
    case EPERM:
      return Reason::permission;
    case EMFILE:
    case ENFILE:
    case ENOMEM:
      return Reason::limit;
    default:
      return Reason::no_event;
  }
}

std::string fix_for_any_mode(const std::system_error& error) {
  if (error.code().value() != EMFILE) return "";
  return " Raise the limit on open files (ulimit -n, or LimitNOFILE= in the unit).";
}

std::string fix_for_bpf(const std::system_error& error, const Access& access) {
  switch (reason_of(error)) {
    case Reason::permission:
      if (access.in_user_namespace) return " Capabilities have no effect on BPF in a user namespace.";
      if (!access.has_sys_admin && !(access.has_bpf && access.has_perfmon)) {
        return " Grant both CAP_BPF and CAP_PERFMON.";
      }
      if (access.seccomp_filtered) return " Allow the bpf system call in the seccomp filter.";
      return " A security module or the kernel's lockdown may forbid it; --log.level=debug shows more.";
    case Reason::limit:
      return fix_for_any_mode(error);
    default:
      return " It needs Linux 5.15 or later with CONFIG_BPF_EVENTS and, for cgroup v1, "
             "CONFIG_DEBUG_INFO_BTF.";
  }
}

Unavailable explain_failure(const std::system_error& error, const Hierarchy& hierarchy) {
  std::string fix = fix_for_any_mode(error);
  if (error.code().value() == ENOENT) {
    fix = fmt::format(
        " The cgroups in {} seem to lack the perf_event controller. Point --path.cgroupfs at the hierarchy "
        "that has it or, on a fresh v2 mount, enable any controller in cgroup.subtree_control.",
        hierarchy.folder);
  }
  return {.reason = reason_of(error),
          .detail = fmt::format("Cannot count cgroups: {}.{}", error.what(), fix)};
}

}  // namespace

struct CgroupWatch::State {
  Status status;
  std::vector<WantedGroup> groups;
  Hierarchy hierarchy;
  size_t limit = 0;
  std::unique_ptr<CgroupFinder> finder;
  std::unique_ptr<CgroupCounters> counters;  // Null if nothing can be counted.
  Roster roster{0};
  bool some_were_refused = false;
  bool warned_of_missed_switches = false;

  void set_up(const CgroupSettings& settings, const Access& access, size_t descriptor_budget);
  void choose_counters(CgroupMode mode, const Access& access, const CgroupCountersOptions& options);
  void follow_cgroups();
  void report_missed_switches();
};

void CgroupWatch::State::set_up(const CgroupSettings& settings, const Access& access,
                                size_t descriptor_budget) {
  check_countable(hierarchy.folder, groups.front().shared.cpus.front().cpu);
  finder = std::make_unique<CgroupFinder>(settings, hierarchy.folder);
  finder->refresh();
  if (finder->cgroups().empty() && !hierarchy.is_whole) {
    spdlog::warn(
        "No cgroup matches, and {} shows only a part of the host's cgroups. In a container, mount the "
        "host's /sys/fs/cgroup and name it with --path.cgroupfs.",
        hierarchy.folder);
  }
  choose_counters(settings.mode, access,
                  {.groups = groups,
                   .descriptor_budget = descriptor_budget,
                   .slots = std::min(finder->cgroups().size(), settings.limit),
                   .cgroup_v1 = hierarchy.is_v1});
  if (!counters) return;
  limit = std::min(settings.limit, counters->most_cgroups());
  roster = Roster(limit);
  follow_cgroups();
  // Starting many cgroups takes a while, and the first window is to begin at the same time for all.
  std::vector<ReadingTable> no_tables;
  counters->read({}, no_tables);
}

void CgroupWatch::State::choose_counters(CgroupMode mode, const Access& access,
                                         const CgroupCountersOptions& options) {
  if (mode == CgroupMode::kernel) {
    status.mode_reason = "configured";
    status.mode_detail = "The config sets cgroups.mode to kernel.";
  } else {
    try {
      counters = count_with_bpf(options);
      status.mode = "bpf";
      status.mode_detail = "BPF is available, so cgroups share the host's counters.";
      return;
    } catch (const std::system_error& error) {
      const Reason reason = reason_of(error);
      status.mode_reason = reason == Reason::no_event ? "unsupported" : to_string(reason);
      status.mode_detail =
          fmt::format("BPF is not available: {}.{}", error.what(), fix_for_bpf(error, access));
      if (mode == CgroupMode::bpf) {
        status.failure = {.reason = reason, .detail = status.mode_detail};
        return;
      }
    }
  }
  counters = count_with_kernel_events(options);
  status.mode = "kernel";
}

void CgroupWatch::State::follow_cgroups() {
  const std::vector<Cgroup>& found = finder->cgroups();
  std::optional<Unavailable> refusal;
  size_t gone = 0;
  const auto attempt = [&](const auto& step) {
    try {
      step();
      return true;
    } catch (const std::system_error& error) {
      if (error.code().value() == ESTALE) {
        ++gone;
      } else if (!refusal) {
        refusal = explain_failure(error, hierarchy);
      }
      return false;
    }
  };
  const auto start = [&](size_t slot, const Cgroup& cgroup) {
    return attempt([&] { counters->start(slot, cgroup.id, hierarchy.folder + cgroup.path); });
  };
  attempt([&] { counters->reserve(std::min(found.size(), limit)); });
  roster.update(found, {.start = start, .stop = [&](size_t slot) { counters->stop(slot); }});

  status.watched = roster.watched();
  status.over_limit = found.size() - status.watched - gone;
  status.descriptors = counters->descriptors();
  status.bpf_map_bytes = counters->map_bytes();
  status.failure = status.watched == 0 ? refusal : std::nullopt;
  if (refusal && !status.failure && !some_were_refused) {
    spdlog::warn("{} cgroups are left out. {}", status.over_limit, refusal->detail);
  }
  some_were_refused = refusal.has_value();
}

void CgroupWatch::State::report_missed_switches() {
  const uint64_t missed = counters->take_missed_switches();
  if (missed == 0) return;
  spdlog::log(std::exchange(warned_of_missed_switches, true) ? spdlog::level::debug : spdlog::level::warn,
              "the kernel skipped BPF at {} switches between cgroups, so the cgroups that ran next may be "
              "counted too high; `mode: kernel` is not affected",
              missed);
}

CgroupWatch::CgroupWatch(const CgroupSettings& settings, const SharedGroups& groups, const Access& access,
                         size_t descriptor_budget)
    : state_(std::make_unique<State>()) {
  std::optional<Unavailable>& failure = state_->status.failure;
  state_->groups = wanted_groups(groups);
  if (state_->groups.empty()) {
    failure = {.reason = Reason::no_event, .detail = "No counter that cgroup metrics need is open."};
    return;
  }
  const std::optional<Hierarchy> hierarchy = find_hierarchy(settings.cgroupfs);
  if (!hierarchy) {
    failure = {.reason = Reason::no_event,
               .detail = fmt::format("{} holds neither cgroup v2 nor v1's perf_event controller. Name the "
                                     "mount with --path.cgroupfs.",
                                     settings.cgroupfs)};
    return;
  }
  state_->hierarchy = *hierarchy;
  try {
    state_->set_up(settings, access, descriptor_budget);
  } catch (const std::system_error& error) {
    failure = explain_failure(error, *hierarchy);
  }
}

CgroupWatch::~CgroupWatch() = default;

std::shared_ptr<const std::vector<Labels>> CgroupWatch::end_window(std::vector<ReadingTable>& tables) {
  State& state = *state_;
  std::shared_ptr<const std::vector<Labels>> rows = state.roster.rows();
  for (ReadingTable& table : tables) table.reset(rows->size());
  if (!state.counters) return rows;

  for (const WantedGroup& group : state.groups) {
    for (size_t row = 0; row < rows->size(); ++row) group.reading(tables, row).valid = true;
  }
  state.counters->read(state.roster.row_of_slot(), tables);
  state.report_missed_switches();
  if (state.finder->refresh() || state.some_were_refused) state.follow_cgroups();
  return rows;
}

const CgroupWatch::Status& CgroupWatch::status() const {
  return state_->status;
}

}  // namespace pmu
