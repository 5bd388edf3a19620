#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "model/event.h"
#include "model/readings.h"

namespace pmu {

// A counter group that is open on some CPUs for the host, and whose counts are to be split by cgroup too.
struct SharedGroup {
  struct OnCpu {
    int cpu = 0;
    std::vector<int> descriptors;  // One for each member. Borrowed: they outlive the CgroupCounters.
  };

  std::vector<EventCode> members;  // The leader first.
  std::vector<bool> wanted;        // The members that cgroup metrics need. There may be none.
  std::vector<OnCpu> cpus;
};

// The groups of each counter set of a plan, in the plan's order.
using SharedGroups = std::vector<std::vector<SharedGroup>>;

}  // namespace pmu
