#include <fcntl.h>
#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/descriptor.h"
#include "counters/cgroup_counters.h"
#include "counters/perf_event.h"

namespace pmu {
namespace {

Descriptor open_cgroup(const std::string& folder) {
  Descriptor cgroup(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (cgroup) return cgroup;
  const int error = errno == ENOENT ? ESTALE : errno;
  throw std::system_error(error, std::generic_category(), "opening " + folder);
}

std::unique_ptr<OpenGroup> open_in_cgroup(std::span<const EventCode> codes, const Descriptor& cgroup,
                                          int cpu) {
  if (auto group = open_group(codes, {.kind = Attachment::Kind::cgroup, .cpu = cpu, .owner = cgroup.get()})) {
    group->set_enabled(true);
    return group;
  }
  const int error = errno;
  // The kernel says ENOENT of a removed cgroup too. Only a live one has files.
  const bool gone = error == ENOENT && faccessat(cgroup.get(), "cgroup.procs", F_OK, 0) != 0;
  throw std::system_error(gone ? ESTALE : error, std::generic_category(), "opening a cgroup event");
}

// The wanted members behind their leader, which they may need: top-down events count only behind slots.
std::vector<EventCode> codes_to_open(const WantedGroup& group) {
  std::vector<EventCode> codes{group.codes.front()};
  for (const size_t member : group.members) {
    if (member != 0) codes.push_back(group.codes[member]);
  }
  return codes;
}

class KernelCgroupCounters final : public CgroupCounters {
 public:
  explicit KernelCgroupCounters(CgroupCountersOptions options)
      : groups_(std::move(options.groups)), budget_(options.descriptor_budget), slots_(options.slots) {
    for (const WantedGroup& group : groups_) {
      codes_.push_back(codes_to_open(group));
      descriptors_per_cgroup_ += codes_.back().size() * group.cpus.size();
    }
    if (descriptors_per_cgroup_ > budget_) {
      throw std::system_error(
          EMFILE, std::generic_category(),
          fmt::format("each cgroup needs {} descriptors and {} are left", descriptors_per_cgroup_, budget_));
    }
  }

  size_t most_cgroups() const override { return budget_ / descriptors_per_cgroup_; }

  void reserve(size_t slots) override { slots_.resize(std::max(slots, slots_.size())); }

  void start(size_t slot, uint64_t id, const std::string& folder) override {
    const Descriptor cgroup = open_cgroup(folder);
    struct stat status{};
    if (fstat(cgroup.get(), &status) != 0 || status.st_ino != id) {
      throw std::system_error(ESTALE, std::generic_category(), "opening " + folder);
    }
    std::vector<std::unique_ptr<OpenGroup>> opened;
    for (size_t group = 0; group < groups_.size(); ++group) {
      for (const WantedGroup::OnCpu& on_cpu : groups_[group].cpus) {
        opened.push_back(open_in_cgroup(codes_[group], cgroup, on_cpu.cpu));
      }
    }
    slots_.at(slot) = std::move(opened);
    ++started_;
  }

  void stop(size_t slot) override {
    slots_.at(slot).clear();
    --started_;
  }

  void read(std::span<const std::optional<size_t>> row_of_slot, std::vector<ReadingTable>& tables) override {
    std::vector<uint64_t> counts;
    for (size_t slot = 0; slot < slots_.size(); ++slot) {
      if (slots_[slot].empty()) continue;
      const bool has_row = slot < row_of_slot.size() && row_of_slot[slot];
      auto opened = slots_[slot].begin();
      for (size_t index = 0; index < groups_.size(); ++index) {
        const WantedGroup& group = groups_[index];
        for (size_t cpu = 0; cpu < group.cpus.size(); ++cpu, ++opened) {
          GroupReading times;
          counts.assign(codes_[index].size(), 0);
          (*opened)->add_to(times, counts);
          if (has_row)
            group.add(tables, *row_of_slot[slot], times, std::span(counts).last(group.members.size()));
        }
      }
    }
  }

  size_t descriptors() const override { return started_ * descriptors_per_cgroup_; }
  size_t map_bytes() const override { return 0; }
  uint64_t take_missed_switches() override { return 0; }

 private:
  std::vector<WantedGroup> groups_;
  std::vector<std::vector<EventCode>> codes_;  // For each group.
  size_t budget_;
  size_t descriptors_per_cgroup_ = 0;
  size_t started_ = 0;
  std::vector<std::vector<std::unique_ptr<OpenGroup>>> slots_;  // Each by group, then CPU.
};

}  // namespace

std::unique_ptr<CgroupCounters> count_with_kernel_events(CgroupCountersOptions options) {
  return std::make_unique<KernelCgroupCounters>(std::move(options));
}

void check_countable(const std::string& folder, int cpu) {
  const EventCode nothing{.type = PERF_TYPE_SOFTWARE, .config = {PERF_COUNT_SW_DUMMY}};
  open_in_cgroup({&nothing, 1}, open_cgroup(folder), cpu);
}

}  // namespace pmu
