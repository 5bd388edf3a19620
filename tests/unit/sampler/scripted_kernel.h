#pragma once

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <set>

#include "small_machine.h"
#include "sources/kernel.h"

namespace pmu::test {

// The small Skylake, with a clock that only the test and the kernel's own work move. Every event happens a
// million times a second on every target, and no group ever has to wait.
class ScriptedKernel {
 public:
  static constexpr double kRate = 1e6;

  Moment now{.steady = std::chrono::seconds(100),
             .since_boot = std::chrono::seconds(500),
             .wall = std::chrono::hours(9)};
  Duration time_to_open{0};
  // An errno value for the last member of a group, or 0. It may throw.
  std::function<int(const EventCode&)> refusal = [](const EventCode& /*code*/) { return 0; };
  std::function<void()> on_read = [] {};
  double share_of_running_time = 1;  // Of the core's groups.
  double busy_share = 1;
  double actual_cycles = 1;  // What msr counts for each cycle that the core's groups see.
  size_t trials = 0;
  std::map<uint32_t, size_t> opens;  // Of groups, by PMU type.

  void pass(Duration time) {
    now.steady += time;
    now.since_boot += time;
    now.wall += time;
  }

  // As in Linux, the CPU's groups stop for good.
  void set_online(int cpu, bool online) {
    for (Group* group : groups_) group->is_dead |= !online && group->cpu == cpu;
    if (online) {
      offline_.erase(cpu);
    } else {
      offline_.insert(cpu);
    }
    machine = small_machine();
    const auto is_offline = [&](int number) { return offline_.contains(number); };
    std::erase_if(machine.host.topology.cpus, [&](const Cpu& each) { return is_offline(each.number); });
    std::erase_if(machine.host.pmus.front().cpus, is_offline);
    machine.host.fingerprint = format_cpu_list({offline_.begin(), offline_.end()});
  }

  size_t open_groups() const { return groups_.size(); }
  size_t open_hardware_groups() const {
    return std::ranges::count_if(groups_, [](const Group* group) { return group->type != kSoftwareType; });
  }

  // This must outlive it.
  Kernel kernel() {
    return {.now = [this] { return now; },
            .open_group = [this](auto members,
                                 const Attachment& attachment) { return open(members, attachment); },
            .try_group =
                [this](auto members, auto... /*where*/) {
                  ++trials;
                  return admit(members);
                },
            .check_countable = [](const auto&... /*cgroup*/) {},
            .read_access = [this](const Roots& /*roots*/) { return machine.host.access; },
            .read_idle_seconds =
                [this](const Roots& /*roots*/) {
                  std::map<int, double> idle;
                  for (const Cpu& cpu : machine.host.topology.cpus)
                    idle[cpu.number] = (1 - busy_share) * to_seconds(now.steady);
                  return idle;
                },
            .read_machine = [this](const Job& /*job*/) { return machine; },
            .host_fingerprint = [this]() -> const std::string& { return machine.host.fingerprint; }};
  }

  static constexpr uint32_t kSoftwareType = 1;
  static constexpr uint32_t kCoreType = 4;
  static constexpr uint32_t kMemoryType = 10;
  static constexpr uint32_t kMsrType = 20;
  Machine machine = small_machine();

 private:
  struct Group final : OpenGroup {
    Group(ScriptedKernel& owner, std::span<const EventCode> members, int on_cpu)
        : kernel(owner),
          type(std::ranges::max(members, {}, &EventCode::type).type),
          size(members.size()),
          cpu(on_cpu) {
      kernel.groups_.insert(this);
    }
    ~Group() override { kernel.groups_.erase(this); }

    void set_enabled(bool enabled) override {
      if (is_enabled && !is_dead) unread += kernel.now.steady - since;
      since = kernel.now.steady;
      is_enabled = enabled;
    }

    void add_to(GroupReading& times, std::span<uint64_t> counts) override {
      kernel.on_read();
      set_enabled(is_enabled);
      const Duration enabled = std::exchange(unread, {});
      const bool is_kernels_own = type == kSoftwareType || type == kMsrType;
      const double running =
          static_cast<double>(enabled.count()) * (is_kernels_own ? 1 : kernel.share_of_running_time);
      const double rate = type == kMsrType ? kRate * kernel.actual_cycles : kRate;
      times.valid &= !is_dead;
      times.enabled_ns += enabled.count();
      times.running_ns += std::llround(running);
      for (uint64_t& count : counts.first(size)) count += std::llround(running * rate / 1e9);
    }

    std::vector<int> descriptors() const override { return std::vector<int>(size); }

    ScriptedKernel& kernel;
    uint32_t type;
    size_t size;
    int cpu;
    bool is_enabled = false;
    bool is_dead = false;
    Duration since{0};
    Duration unread{0};
  };

  // With msr, whose events share the software events' group, so that a pause changes that group too.
  static Machine small_machine() {
    Machine result = small_skylake();
    result.host.pmus.push_back(
        {.name = "msr",
         .kind = "msr",
         .type = kMsrType,
         .cpus = result.host.pmus.front().cpus,
         .layout = layout_of({{"event", "config:0-63"}}, {{"tsc", "event=0"}, {"aperf", "event=1"}})});
    return result;
  }

  Trial admit(std::span<const EventCode> members) const {
    constexpr size_t kCounters = 8;
    for (size_t member = 0; member < members.size(); ++member) {
      const bool is_full = members[member].type == kCoreType && member == kCounters;
      if (const int error = is_full ? EINVAL : refusal(members[member]); error != 0) return {member, error};
    }
    return {members.size(), 0};
  }

  std::unique_ptr<OpenGroup> open(std::span<const EventCode> members, const Attachment& attachment) {
    pass(time_to_open);
    const int error = offline_.contains(attachment.cpu) ? ENODEV : admit(members).error;
    errno = error;
    if (error != 0) return nullptr;
    ++opens[members.front().type];
    auto group = std::make_unique<Group>(*this, members, attachment.cpu);
    // As if the command were run at once.
    group->set_enabled(attachment.kind == Attachment::Kind::command);
    return group;
  }

  std::set<Group*> groups_;
  std::set<int> offline_;
};

}  // namespace pmu::test
