#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "sources/source.h"
#include "sources/subjects.h"
#include "workloads/finder.h"
#include "workloads/hierarchy.h"
#include "workloads/roster.h"

namespace pmu {
namespace {

Reason reason_of(const std::system_error& error) {
  return reason_of_error(error.code().value());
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

// One of the host's sets, and for each of its groups the members that cgroup metrics need.
struct Share {
  std::shared_ptr<OpenSet> set;
  std::vector<std::vector<size_t>> members;

  bool operator==(const Share&) const = default;
};

std::vector<Share> find_shares(const SourceSetup& setup) {
  std::vector<Share> shares;
  for (size_t index = 0; index < setup.sets.size(); ++index) {
    const CounterSet& set = setup.plan.sets[index];
    const auto is_needed = [](const PlannedEvent& event) { return event.is_read_for(kCgroups); };
    if (std::ranges::none_of(set.events, is_needed)) continue;
    Share& share = shares.emplace_back(Share{setup.sets[index]});
    for (const CounterGroup& group : set.groups) {
      std::vector<size_t>& members = share.members.emplace_back();
      for (size_t member = 0; member < group.members.size(); ++member) {
        if (is_needed(set.events[group.members[member]])) members.push_back(member);
      }
    }
  }
  return shares;
}

std::vector<WantedGroup> wanted_groups(const std::vector<Share>& shares) {
  std::vector<WantedGroup> wanted;
  for (size_t table = 0; table < shares.size(); ++table) {
    const OpenSet& open = *shares[table].set;
    const CounterSet& set = open.set();
    for (size_t index = 0; index < set.groups.size(); ++index) {
      WantedGroup group{set.codes(set.groups[index], {}), shares[table].members[index], {}, table, index};
      for (size_t target = 0; target < set.targets.size(); ++target) {
        if (index < open.groups_on(target).size())
          group.cpus.push_back({set.targets[target].cpu, open.groups_on(target)[index]->descriptors()});
      }
      if (!group.members.empty() && !group.cpus.empty()) wanted.push_back(std::move(group));
    }
  }
  return wanted;
}

class CgroupSource final : public Source {
 public:
  explicit CgroupSource(const SourceSetup& setup)
      : kernel_(setup.kernel),
        settings_(*setup.job.cgroups),
        access_(setup.machine.host.access),
        shares_(find_shares(setup)),
        descriptor_budget_(setup.job.descriptor_budget -
                           std::min(setup.job.descriptor_budget, setup.plan.descriptors())) {
    for (const Share& share : shares_) tables_.push_back(make_reading_table(share.set->set()));
    if (!shares_.empty()) set_up();
  }

  bool also_serves(const SourceSetup& setup) const override {
    return !health_.failure && setup.job.cgroups == settings_ && setup.machine.host.access == access_ &&
           find_shares(setup) == shares_;
  }

  // Starting many cgroups takes a while, and the first window is to begin at the same time for all.
  void start(Duration now) override {
    if (counters_) counters_->read({}, tables_);
    reset_tables(now);
  }

  void read(Duration now, SourceReadings& rows) override {
    if (counters_) {
      counters_->read(roster_.row_of_slot(), tables_);
      report_missed_switches();
    }
    rows.subject = kCgroups;
    rows.names = {roster_.rows(), health_.failure};
    rows.has_own_counters = health_.mode == "kernel";
    rows.tables.clear();
    for (size_t index = 0; index < tables_.size(); ++index) {
      ReadingTable& table = tables_[index];
      table.seconds = to_seconds(now - counted_since_);
      rows.tables.push_back(&table);
      // A cgroup's sum has a part from every CPU.
      if (std::ranges::all_of(shares_[index].set->table().groups, &GroupReading::valid)) continue;
      for (GroupReading& group : table.groups) group.valid = false;
    }
  }

  void begin_window(Duration now) override {
    if (count_reopenings() != reopenings_) {
      set_up();
      return start(kernel_.now().steady);
    }
    if (counters_ && (finder_->refresh() || some_were_refused_)) follow_cgroups();
    reset_tables(now);
  }

  void add_to(SamplerHealth& health) override {
    health.cgroups = health_;
    if (counters_) health.open_counters += counters_->descriptors();
  }

 private:
  uint64_t count_reopenings() const {
    uint64_t count = 0;
    for (const Share& share : shares_) count += share.set->reopenings();
    return count;
  }

  void reset_tables(Duration now) {
    counted_since_ = now;
    for (ReadingTable& table : tables_) table.reset(roster_.rows()->size());
  }

  void set_up() {
    counters_.reset();
    roster_ = Roster(0);
    health_ = {};
    reopenings_ = count_reopenings();
    std::vector<WantedGroup> groups = wanted_groups(shares_);
    const std::optional<Hierarchy> hierarchy = find_hierarchy(settings_.cgroupfs);
    if (groups.empty()) {
      health_.failure = {Reason::no_event, "No counter that cgroup metrics need is open."};
    } else if (!hierarchy) {
      health_.failure = {Reason::no_event, fmt::format("{} holds neither cgroup v2 nor v1's perf_event "
                                                       "controller. Name the mount with --path.cgroupfs.",
                                                       settings_.cgroupfs)};
    } else {
      hierarchy_ = *hierarchy;
      try {
        start_counting(std::move(groups));
      } catch (const std::system_error& error) {
        health_.failure = explain_failure(error, hierarchy_);
      }
    }
  }

  void start_counting(std::vector<WantedGroup> groups) {
    kernel_.check_countable(hierarchy_.folder, groups.front().cpus.front().cpu);
    finder_.emplace(settings_, hierarchy_.folder);
    finder_->refresh();
    if (finder_->cgroups().empty() && !hierarchy_.is_whole) {
      spdlog::warn(
          "No cgroup matches, and {} shows only a part of the host's cgroups. In a container, mount the "
          "host's /sys/fs/cgroup and name it with --path.cgroupfs.",
          hierarchy_.folder);
    }
    choose_counters({.groups = std::move(groups),
                     .descriptor_budget = descriptor_budget_,
                     .slots = std::min(finder_->cgroups().size(), settings_.limit),
                     .cgroup_v1 = hierarchy_.is_v1});
    if (!counters_) return;
    limit_ = std::min(settings_.limit, counters_->most_cgroups());
    roster_ = Roster(limit_);
    follow_cgroups();
  }

  void choose_counters(const CgroupCountersOptions& options) {
    if (settings_.mode == CgroupMode::kernel) {
      health_.mode_reason = "configured";
      health_.mode_detail = "The config sets cgroups.mode to kernel.";
    } else {
      try {
        counters_ = kernel_.count_with_bpf(options);
        health_.mode = "bpf";
        health_.mode_detail = "BPF is available, so cgroups share the host's counters.";
        return;
      } catch (const std::system_error& error) {
        const bool is_refused = reason_of(error) == Reason::permission || reason_of(error) == Reason::limit;
        health_.mode_reason = is_refused ? to_string(reason_of(error)) : "unsupported";
        health_.mode_detail =
            fmt::format("BPF is not available: {}.{}", error.what(), fix_for_bpf(error, access_));
        if (settings_.mode == CgroupMode::bpf) {
          health_.failure = {is_refused ? reason_of(error) : Reason::no_event, health_.mode_detail};
          return;
        }
      }
    }
    counters_ = kernel_.count_with_kernel_events(options);
    health_.mode = "kernel";
  }

  void follow_cgroups() {
    const std::vector<Cgroup>& found = finder_->cgroups();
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
          refusal = explain_failure(error, hierarchy_);
        }
        return false;
      }
    };
    const auto start_one = [&](size_t slot, const Cgroup& cgroup) {
      return attempt([&] { counters_->start(slot, cgroup.id, hierarchy_.folder + cgroup.path); });
    };
    attempt([&] { counters_->reserve(std::min(found.size(), limit_)); });
    roster_.update(found, {.start = start_one, .stop = [&](size_t slot) { counters_->stop(slot); }});

    health_.watched = roster_.watched();
    health_.over_limit = found.size() - health_.watched - gone;
    health_.bpf_map_bytes = counters_->map_bytes();
    health_.failure = health_.watched == 0 ? refusal : std::nullopt;
    if (refusal && !health_.failure && !some_were_refused_) {
      spdlog::warn("{} cgroups are left out. {}", health_.over_limit, refusal->detail);
    }
    some_were_refused_ = refusal.has_value();
  }

  void report_missed_switches() {
    const uint64_t missed = counters_->take_missed_switches();
    if (missed == 0) return;
    spdlog::log(std::exchange(warned_of_missed_switches_, true) ? spdlog::level::debug : spdlog::level::warn,
                "the kernel skipped BPF at {} switches between cgroups, so the cgroups that ran next may be "
                "counted too high; `mode: kernel` is not affected",
                missed);
  }

  const Kernel& kernel_;
  CgroupSettings settings_;
  Access access_;
  std::vector<Share> shares_;
  size_t descriptor_budget_;
  uint64_t reopenings_ = 0;  // Of the shared sets, when their descriptors were borrowed.

  Hierarchy hierarchy_;
  std::optional<CgroupFinder> finder_;
  std::unique_ptr<CgroupCounters> counters_;  // Null if nothing can be counted.
  size_t limit_ = 0;
  Roster roster_{0};
  std::vector<ReadingTable> tables_;  // For each share.
  Duration counted_since_{0};
  CgroupHealth health_;
  bool some_were_refused_ = false;
  bool warned_of_missed_switches_ = false;
};

}  // namespace

std::shared_ptr<Source> make_cgroup_source(const SourceSetup& setup) {
  return std::make_shared<CgroupSource>(setup);
}

}  // namespace pmu
