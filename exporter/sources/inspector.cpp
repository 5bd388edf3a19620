#include "sources/inspector.h"

#include <algorithm>
#include <span>

namespace pmu {
namespace {

std::span<GroupReading> groups_of(ReadingTable& table, size_t row) {
  return std::span(table.groups).subspan(row * table.groups_per_row, table.groups_per_row);
}

// When a CPU goes offline its groups fall apart and their times freeze, for good.
bool is_dead(const GroupReading& group) {
  return !group.valid || group.enabled_ns == 0;
}

}  // namespace

Inspector::Inspector(const Plan& plan) : plan_(plan) {
  for (const CounterSet& set : plan.sets) {
    History& history = histories_.emplace_back();
    size_t position = 0;
    for (size_t group = 0; group < set.groups.size(); ++group) {
      for (const size_t member : set.groups[group].members) {
        if (set.events[member].always_moves) {
          history.watched.push_back(position);
          history.group_of_watched.push_back(group);
        }
        ++position;
      }
    }
    history.waited_ns.resize(set.groups.size() * set.targets.size());
    history.was_moving.resize(history.watched.size() * set.targets.size());
  }
}

Findings Inspector::inspect(std::vector<ReadingTable>& tables, CpuList gone) {
  // A group of one cannot fall apart, so it is judged by the other groups of its CPU too.
  for (size_t set = 0; set < tables.size(); ++set) {
    if (plan_.sets[set].role == PmuRole::shared) continue;
    for (size_t row = 0; row < tables[set].rows(); ++row) {
      if (std::ranges::any_of(groups_of(tables[set], row), is_dead))
        gone.push_back(plan_.sets[set].targets[row].cpu);
    }
  }
  std::ranges::sort(gone);

  Findings findings;
  for (size_t set = 0; set < tables.size(); ++set) {
    ReadingTable& table = tables[set];
    for (size_t row = 0; row < table.rows(); ++row) {
      // A shared box moves to another CPU by itself, and keeps counting.
      const bool lost_its_cpu = plan_.sets[set].role == PmuRole::shared
                                    ? std::ranges::any_of(groups_of(table, row), is_dead)
                                    : contains(gone, plan_.sets[set].targets[row].cpu);
      if (lost_its_cpu || has_stopped_counter(set, table, row)) {
        for (GroupReading& group : groups_of(table, row)) group.valid = false;
        findings.broken.push_back({set, row});
      } else if (has_starving_group(set, table, row)) {
        findings.starving = {set, row};
      }
    }
  }
  return findings;
}

// Another tool can reset a box under us, and some of AMD's counters stick at their highest value. A channel
// with no memory on it never moves, so only one that did move counts.
bool Inspector::has_stopped_counter(size_t set, const ReadingTable& table, size_t row) {
  constexpr uint64_t kClearlyMoving = 1000;
  History& history = histories_[set];
  bool stopped = false;
  for (size_t index = 0; index < history.watched.size(); ++index) {
    if (table.groups[row * table.groups_per_row + history.group_of_watched[index]].running_ns == 0) continue;
    const uint64_t count = table.counts[row * table.counts_per_row + history.watched[index]];
    const size_t cell = row * history.watched.size() + index;
    stopped |= history.was_moving[cell] && count == 0;
    history.was_moving[cell] = count >= kClearlyMoving;
  }
  return stopped;
}

// Each group comes first once in a rotation. Other tools' groups lengthen that, hence the wide margin.
bool Inspector::has_starving_group(size_t set, const ReadingTable& table, size_t row) {
  constexpr uint64_t kRotations = 4;
  constexpr uint64_t kShortestWaitMs = 900;
  const uint64_t rotation_ms = table.groups_per_row * plan_.sets[set].rotation_interval_ms;
  const uint64_t patience_ns = std::max(kRotations * rotation_ms, kShortestWaitMs) * 1'000'000;
  bool starving = false;
  for (size_t cell = row * table.groups_per_row; cell < (row + 1) * table.groups_per_row; ++cell) {
    uint64_t& waited_ns = histories_[set].waited_ns[cell];
    waited_ns = table.groups[cell].running_ns > 0 ? 0 : waited_ns + table.groups[cell].enabled_ns;
    starving |= waited_ns >= patience_ns;
  }
  return starving;
}

}  // namespace pmu
