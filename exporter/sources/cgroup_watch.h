#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "counters/cgroup_counters.h"
#include "host/access.h"
#include "model/readings.h"
#include "model/reason.h"
#include "model/snapshot.h"
#include "workloads/settings.h"

namespace pmu {

// Follows the cgroups that the settings match, and counts for each. It lives as long as the host's counters
// that it shares: the sampler destroys it before it closes or reopens any of them.
class CgroupWatch {
 public:
  struct Status {
    std::string mode;                    // "bpf" or "kernel"; empty if neither could be set up.
    std::string mode_reason;             // Why it is not "bpf": configured, permission, limit or unsupported.
    std::string mode_detail;             // Why this mode, in a sentence, with the fix if there is one.
    std::optional<Unavailable> failure;  // Set while no cgroup can be counted at all.
    size_t watched = 0;
    size_t over_limit = 0;  // Past `limit` or the descriptor budget, or refused by the kernel.
    size_t descriptors = 0;
    size_t bpf_map_bytes = 0;
  };

  // Starts counting the cgroups that exist now. The first window begins as it returns.
  CgroupWatch(const CgroupSettings& settings, const SharedGroups& groups, const Access& access,
              size_t descriptor_budget);
  CgroupWatch(const CgroupWatch&) = delete;
  CgroupWatch& operator=(const CgroupWatch&) = delete;
  ~CgroupWatch();

  // Ends a window. Resets each table, whose row sizes are set, to one row for each workload that was watched
  // during it, and fills in the wanted members. Cgroups with equal labels are summed into one row. Returns
  // the rows' labels: the same pointer for as long as they stay the same. Then it looks for new cgroups.
  std::shared_ptr<const std::vector<Labels>> end_window(std::vector<ReadingTable>& tables);

  const Status& status() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pmu
