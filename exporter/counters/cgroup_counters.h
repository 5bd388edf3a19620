#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/event.h"
#include "model/readings.h"

namespace pmu {

// A counter group that is open on some CPUs for the host, and whose counts are to be split by cgroup too.
struct WantedGroup {
  struct OnCpu {
    int cpu = 0;
    std::vector<int> descriptors;  // One for each member. Borrowed from the host's group.
  };

  std::vector<EventCode> codes;  // Of all members, the leader first.
  std::vector<size_t> members;   // Those that cgroup metrics need.
  std::vector<OnCpu> cpus;
  size_t table = 0;  // Its place in the readings.
  size_t index = 0;

  // Adds the times, and a count for each wanted member, to a row.
  void add(std::vector<ReadingTable>& tables, size_t row, const GroupReading& times,
           std::span<const uint64_t> counts) const;
};

// Counts for a changing set of cgroups, each with its descendants. The caller gives each a slot, a small
// number. Failures are thrown as std::system_error, whose text names the step.
class CgroupCounters {
 public:
  virtual ~CgroupCounters() = default;

  // The most cgroups that fit the budget of descriptors.
  virtual size_t most_cgroups() const = 0;

  // Makes room for the slots below `slots`.
  virtual void reserve(size_t slots) = 0;

  // Fails with ESTALE if the cgroup is gone.
  virtual void start(size_t slot, uint64_t id, const std::string& folder) = 0;
  virtual void stop(size_t slot) = 0;

  // Adds what each slot counted since the previous call to its row, and clears `valid` where a part is
  // missing. The counts of a slot with no row are dropped.
  virtual void read(std::span<const std::optional<size_t>> row_of_slot,
                    std::vector<ReadingTable>& tables) = 0;

  virtual size_t descriptors() const = 0;
  virtual size_t map_bytes() const = 0;

  // The switches between cgroups that the kernel did not report, since the previous call. What ran before
  // such a switch is booked to the cgroup that ran after it.
  virtual uint64_t take_missed_switches() = 0;
};

struct CgroupCountersOptions {
  std::vector<WantedGroup> groups;  // At least one.
  size_t descriptor_budget = 0;
  size_t slots = 0;  // To begin with.
  bool cgroup_v1 = false;
};

// Splits the host's own counters with a BPF program, at a cost that does not depend on the cgroups.
std::unique_ptr<CgroupCounters> count_with_bpf(CgroupCountersOptions options);

// Opens the kernel's cgroup events: one for each cgroup, CPU and wanted member.
std::unique_ptr<CgroupCounters> count_with_kernel_events(CgroupCountersOptions options);

// Throws unless the kernel can count the cgroup in this folder: with ENOENT if it lacks the perf_event
// controller, and with ESTALE if it is gone.
void check_countable(const std::string& folder, int cpu);

}  // namespace pmu
