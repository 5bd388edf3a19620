#include "plan/plan.h"

#include <algorithm>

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

// Groups that take turns leave the PMU no gap, and the others are all on all the time.
double CounterSet::share_kept_off(std::span<const GroupReading> row) const {
  if (row.empty()) return 0;
  double running_share = 0;
  for (const GroupReading& group : row) {
    if (!group.valid || group.enabled_ns == 0) return 0;
    running_share += static_cast<double>(group.running_ns) / static_cast<double>(group.enabled_ns);
  }
  // If the reads were held up, the groups saw different spans of time, and a turn may fall between them.
  const auto [shortest, longest] = std::ranges::minmax(row, {}, &GroupReading::enabled_ns);
  const double shared_span =
      static_cast<double>(shortest.enabled_ns) / static_cast<double>(longest.enabled_ns);
  return std::max(shared_span - running_share / static_cast<double>(rotates ? 1 : row.size()), 0.0);
}

bool CounterSet::counts_like(const CounterSet& other) const {
  const auto same_group = [&](const CounterGroup& ours, const CounterGroup& theirs) {
    return codes(ours, {}) == other.codes(theirs, {});
  };
  return pmu == other.pmu && targets == other.targets && std::ranges::equal(groups, other.groups, same_group);
}

size_t Plan::descriptors() const {
  size_t count = 0;
  for (const CounterSet& set : sets) count += set.descriptors();
  return count;
}

ReadingTable make_reading_table(const CounterSet& set) {
  ReadingTable table{.set = set.pmu};
  for (const CounterGroup& group : set.groups)
    table.first_counts.push_back(table.first_counts.back() + group.members.size());
  return table;
}

}  // namespace pmu
