#include "counters/cgroup_counters.h"

namespace pmu {

void WantedGroup::add(std::vector<ReadingTable>& tables, size_t row, const GroupReading& times,
                      std::span<const uint64_t> counts) const {
  GroupReading& sum = tables[table].groups_of(row)[index];
  sum.enabled_ns += times.enabled_ns;
  sum.running_ns += times.running_ns;
  sum.valid = sum.valid && times.valid;
  const std::span<uint64_t> sums = tables[table].counts_of(row, index);
  for (size_t wanted = 0; wanted < members.size(); ++wanted) sums[members[wanted]] += counts[wanted];
}

}  // namespace pmu
