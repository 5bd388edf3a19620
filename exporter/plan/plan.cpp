#include "plan/plan.h"

namespace pmu {

std::vector<EventCode> CounterSet::codes(const CounterGroup& group, const Target& target) const {
  std::vector<EventCode> result;
  result.reserve(group.members.size());
  for (const size_t member : group.members) {
    result.push_back(events[member].code);
    if (role == PmuRole::shared) result.back().type = target.type;
  }
  return result;
}

size_t CounterSet::descriptors() const {
  size_t members = 0;
  for (const CounterGroup& group : groups) members += group.members.size();
  return members * targets.size();
}

size_t Plan::descriptors() const {
  size_t count = 0;
  for (const CounterSet& set : sets) count += set.descriptors();
  return count;
}

ReadingTable make_reading_table(const CounterSet& set) {
  ReadingTable table{.groups_per_row = set.groups.size()};
  for (const CounterGroup& group : set.groups) table.counts_per_row += group.members.size();
  return table;
}

}  // namespace pmu
