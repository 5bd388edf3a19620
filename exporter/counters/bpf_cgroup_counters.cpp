#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <system_error>
#include <utility>

#include "counters/bpf_program.h"
#include "counters/cgroup_counters.h"

namespace pmu {
namespace {

size_t descriptors_of(const BpfLayout& layout) {
  return BpfProgram::kFixedDescriptors + layout.cpus.size();
}

class BpfCgroupCounters final : public CgroupCounters {
 public:
  explicit BpfCgroupCounters(CgroupCountersOptions options)
      : groups_(std::move(options.groups)), cgroup_v1_(options.cgroup_v1) {
    BpfLayout layout = lay_out_maps(groups_, options.slots);
    // Two programs run side by side for a moment when the maps grow.
    const size_t needed = 2 * descriptors_of(layout);
    if (needed > options.descriptor_budget) {
      throw std::system_error(
          EMFILE, std::generic_category(),
          fmt::format("BPF needs {} descriptors and {} are left", needed, options.descriptor_budget));
    }
    replace_program(std::move(layout));
  }

  size_t most_cgroups() const override { return std::numeric_limits<size_t>::max(); }

  void reserve(size_t slots) override {
    if (slots > id_of_slot_.size()) replace_program(lay_out_maps(groups_, slots));
  }

  void start(size_t slot, uint64_t id, const std::string& folder) override {
    if (slot >= id_of_slot_.size()) {
      throw std::system_error(ENOMEM, std::generic_category(), "growing the BPF maps");
    }
    if (!switches_are_seen_) check_switches_are_seen(id, folder);
    program_->watch(id, slot);
    std::ranges::fill(row_of(slot), 0);
    id_of_slot_[slot] = id;
  }

  void stop(size_t slot) override { program_->forget(std::exchange(id_of_slot_.at(slot), kNoCgroup)); }

  void read(std::span<const std::optional<size_t>> row_of_slot, std::vector<ReadingTable>& tables) override {
    const BpfProgram::Collected collected = program_->collect(rows_);
    missed_switches_ += collected.missed_switches;
    for (size_t slot = 0; slot < row_of_slot.size(); ++slot) {
      const std::optional<size_t> row = row_of_slot[slot];
      if (!row) continue;
      for (size_t index = 0; index < groups_.size(); ++index) {
        const auto words = row_of(slot).subspan(program_->layout().groups[index].first_word);
        const GroupReading times{.enabled_ns = words[kEnabledWord],
                                 .running_ns = words[kRunningWord],
                                 .valid = collected.from_every_cpu};
        groups_[index].add(tables, *row, times, words.subspan(kFirstCountWord));
      }
    }
    std::ranges::fill(rows_, 0);
  }

  size_t descriptors() const override { return descriptors_of(program_->layout()); }
  size_t map_bytes() const override { return program_->layout().map_bytes(); }
  uint64_t take_missed_switches() override { return std::exchange(missed_switches_, 0); }

 private:
  static constexpr uint64_t kNoCgroup = 0;
  static constexpr uint64_t kRootCgroup = 1;

  // Maps cannot grow, so a program with larger ones takes over. What the old one counted is kept.
  void replace_program(BpfLayout layout) {
    const BpfShape shape = layout.shape;
    auto next = std::make_unique<BpfProgram>(groups_, std::move(layout), cgroup_v1_);
    for (size_t slot = 0; slot < id_of_slot_.size(); ++slot) {
      if (id_of_slot_[slot] != kNoCgroup) next->watch(id_of_slot_[slot], slot);
    }
    id_of_slot_.resize(shape.slots, kNoCgroup);
    rows_.resize(size_t{shape.slots} * shape.row_stride);
    std::vector<uint64_t> before_the_start(rows_.size());
    next->collect(before_the_start);
    if (program_) missed_switches_ += program_->collect(rows_).missed_switches;
    program_ = std::move(next);
  }

  // Until any controller is first enabled on a v2 mount, only its root has the perf_event controller. The
  // kernel then reports no switches, and everything would be booked to whoever runs as the window ends.
  void check_switches_are_seen(uint64_t id, const std::string& folder) {
    if (id == kRootCgroup) return;
    check_countable(folder, program_->layout().cpus.front());
    switches_are_seen_ = true;
  }

  std::span<uint64_t> row_of(size_t slot) {
    const size_t stride = program_->layout().shape.row_stride;
    return std::span(rows_).subspan(slot * stride, stride);
  }

  std::vector<WantedGroup> groups_;
  bool cgroup_v1_;
  bool switches_are_seen_ = false;
  uint64_t missed_switches_ = 0;
  std::unique_ptr<BpfProgram> program_;
  std::vector<uint64_t> id_of_slot_;
  std::vector<uint64_t> rows_;  // What was collected in this window.
};

}  // namespace

std::unique_ptr<CgroupCounters> count_with_bpf(CgroupCountersOptions options) {
  return std::make_unique<BpfCgroupCounters>(std::move(options));
}

}  // namespace pmu
