#include <doctest/doctest.h>

#include <system_error>

#include "scenario.h"
#include "scratch_tree.h"

namespace pmu::test {
namespace {

using namespace std::chrono_literals;
using doctest::Approx;

constexpr const char* kFaults = "pmu_cgroup_page_faults_total";

// Each started cgroup has 1,000 of every event in a second.
class ScriptedCgroups final : public CgroupCounters {
 public:
  ScriptedCgroups(const ScriptedKernel& system, std::vector<WantedGroup> groups)
      : system_(system), groups_(std::move(groups)) {}

  size_t most_cgroups() const override { return 100; }
  void reserve(size_t /*slots*/) override {}
  void start(size_t slot, uint64_t /*id*/, const std::string& /*folder*/) override {
    last_read_[slot] = system_.now.steady;
  }
  void stop(size_t slot) override { last_read_.erase(slot); }
  size_t descriptors() const override { return 1; }
  size_t map_bytes() const override { return 0; }
  uint64_t take_missed_switches() override { return 0; }

  void read(std::span<const std::optional<size_t>> row_of_slot, std::vector<ReadingTable>& tables) override {
    for (auto& [slot, last_read] : last_read_) {
      const uint64_t nanoseconds =
          (system_.now.steady - std::exchange(last_read, system_.now.steady)).count();
      if (slot >= row_of_slot.size()) continue;
      for (const WantedGroup& group : groups_) {
        group.add(tables, *row_of_slot[slot], {nanoseconds, nanoseconds},
                  std::vector(group.members.size(), nanoseconds / 1'000'000));
      }
    }
  }

 private:
  const ScriptedKernel& system_;
  std::vector<WantedGroup> groups_;
  std::map<size_t, Duration> last_read_;
};

struct WithCgroups : Scenario {
  ScratchTree tree;
  int bpf_error = 0;
  int loads = 0;

  WithCgroups() {
    tree.write("cgroup.controllers", "");
    tree.write("a/cgroup.procs", "");
    kernel.count_with_kernel_events = [this](const CgroupCountersOptions& options) {
      return std::make_unique<ScriptedCgroups>(system, options.groups);
    };
    kernel.count_with_bpf = [this](const CgroupCountersOptions& options) {
      if (bpf_error != 0) throw std::system_error(bpf_error, std::generic_category(), "loading");
      ++loads;
      return std::make_unique<ScriptedCgroups>(system, options.groups);
    };
  }

  Job job(const std::vector<std::string>& host_groups, CgroupMode mode = CgroupMode::automatic) const {
    Job result = job_of(host_groups, 15s);
    result.cgroups = {.match = {"*"}, .mode = mode, .cgroupfs = tree.root()};
    result.selection.other_subjects = {{kCgroups, {{"scheduler"}, {"cycles_per_second"}}, 10}};
    return result;
  }
};

TEST_CASE_FIXTURE(WithCgroups,
                  "cgroups go on as they are while their sets stay, and lose nothing when those change") {
  start(job({}));
  wait(3s);
  reload(job({"dram"}));
  CHECK(loads == 1);
  wait(3s);
  set_paused(true);
  CHECK(loads == 2);
  CHECK(system.open_hardware_groups() == 0);
  wait(10s);
  CHECK(value(kFaults).number == Approx(16'000));
  CHECK(value("pmu_cgroup_page_faults_per_second").number == Approx(1000));
}

TEST_CASE_FIXTURE(WithCgroups, "a new cgroup has a row from the next window on") {
  start(job({}));
  wait(3s);
  tree.write("b/cgroup.procs", "");
  wait(28s);
  CHECK(health().cgroups->watched == 2);
  CHECK(value(kFaults, 0).number == Approx(31'000));
  CHECK(value(kFaults, 1).number == Approx(15'000));
}

TEST_CASE_FIXTURE(WithCgroups,
                  "a CPU that breaks spoils the cgroups' window, and they get the reopened counters") {
  start(job({}));
  wait(3s);
  system.set_online(5, false);
  system.set_online(5, true);
  wait(13s);
  CHECK(value("pmu_cgroup_cycles_per_second").reason == Reason::unreliable);
  CHECK(loads == 2);
  wait(15s);
  CHECK(value("pmu_cgroup_cycles_per_second").number == Approx(1000));
}

TEST_CASE_FIXTURE(
    WithCgroups, "without BPF the kernel counts cgroups, unless the config insists, and then it is retried") {
  bpf_error = EPERM;
  start(job({}));
  wait(2s);
  CHECK(health().cgroups->mode == "kernel");
  CHECK(health().cgroups->mode_reason == "permission");
  reload(job({}, CgroupMode::bpf));
  wait(2s);
  CHECK(value("pmu_cgroup_cycles_per_second").reason == Reason::permission);
  bpf_error = 0;
  wait(3min);
  CHECK(health().cgroups->mode == "bpf");
  CHECK(has(kFaults));
}

}  // namespace
}  // namespace pmu::test
