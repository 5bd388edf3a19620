#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/descriptor.h"
#include "counters/bpf_layout.h"
#include "counters/cgroup_counters.h"

struct bpf_object;

namespace pmu {

// bpf/attribute.bpf.c as compiled for each version of cgroups. The build writes the definitions.
std::span<const unsigned char> bpf_object_v1();
std::span<const unsigned char> bpf_object_v2();

// bpf/attribute.bpf.c, loaded and running on the CPUs of some groups. Failures are thrown as
// std::system_error. Destroying it lets go of the groups' counters.
class BpfProgram {
 public:
  // Those of the maps, the programs and their types. There is one more for each CPU.
  static constexpr size_t kFixedDescriptors = 11;

  struct Collected {
    bool from_every_cpu = true;
    uint64_t missed_switches = 0;
  };

  BpfProgram(const std::vector<WantedGroup>& groups, BpfLayout layout, bool cgroup_v1);
  ~BpfProgram();

  const BpfLayout& layout() const { return layout_; }

  void watch(uint64_t cgroup_id, uint32_t slot);
  void forget(uint64_t cgroup_id);

  // Ends a window on each CPU, and adds each slot's row to `rows`, which is laid out like one shard. The
  // first window has no defined start.
  Collected collect(std::span<uint64_t> rows);

 private:
  void load(bool cgroup_v1);
  void fill_maps(const std::vector<WantedGroup>& groups);
  void attach();
  int map_descriptor(const char* name) const;
  int program_descriptor(const char* name) const;
  std::span<uint64_t> shard(size_t half, size_t index) const;

  BpfLayout layout_;
  // Closing the map of counters empties it (perf_event_fd_array_release), though the program outlives it.
  std::shared_ptr<bpf_object> object_;
  std::shared_ptr<uint64_t> totals_;
  std::vector<Descriptor> switch_events_;
  uint64_t current_half_ = 0;
};

}  // namespace pmu
