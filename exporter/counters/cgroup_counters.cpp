#include "counters/cgroup_counters.h"

namespace pmu {

GroupReading& WantedGroup::reading(std::vector<ReadingTable>& tables, size_t row) const {
  ReadingTable& table = tables[set];
  return table.groups[(row * table.groups_per_row) + index];
}

void WantedGroup::add(std::vector<ReadingTable>& tables, size_t row, const GroupReading& times,
                      std::span<const uint64_t> counts) const {
  GroupReading& sum = reading(tables, row);
  sum.enabled_ns += times.enabled_ns;
  sum.running_ns += times.running_ns;
  sum.valid = sum.valid && times.valid;
  ReadingTable& table = tables[set];
  const size_t first = (row * table.counts_per_row) + first_count;
  for (size_t wanted = 0; wanted < members.size(); ++wanted) {
    table.counts[first + members[wanted]] += counts[wanted];
  }
}

std::vector<WantedGroup> wanted_groups(const SharedGroups& groups) {
  std::vector<WantedGroup> wanted;
  for (size_t set = 0; set < groups.size(); ++set) {
    size_t first_count = 0;
    for (size_t index = 0; index < groups[set].size(); ++index) {
      const SharedGroup& group = groups[set][index];
      std::vector<size_t> members;
      for (size_t member = 0; member < group.wanted.size(); ++member) {
        if (group.wanted[member]) members.push_back(member);
      }
      if (!members.empty() && !group.cpus.empty()) {
        wanted.push_back(
            {.shared = group, .members = members, .set = set, .index = index, .first_count = first_count});
      }
      first_count += group.members.size();
    }
  }
  return wanted;
}

}  // namespace pmu
