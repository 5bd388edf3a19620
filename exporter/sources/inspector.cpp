#include "sources/inspector.h"

#include <algorithm>
#include <span>

namespace pmu {
namespace {

// When a CPU goes offline its groups fall apart and their times freeze, for good.
bool is_dead(const GroupReading& group) {
  return !group.valid || group.enabled_ns == 0;
}

uint64_t add_wait(uint64_t waited_ns, const GroupReading& group) {
  return group.running_ns > 0 || !group.valid ? 0 : waited_ns + group.enabled_ns;
}

}  // namespace

Inspector::Inspector(const Plan& plan) : plan_(plan) {
  for (const CounterSet& set : plan.sets) {
    History& history = histories_.emplace_back();
    for (size_t group = 0; group < set.groups.size(); ++group) {
      const std::vector<size_t>& members = set.groups[group].members;
      for (size_t member = 0; member < members.size(); ++member) {
        if (set.events[members[member]].always_moves) history.watched.push_back({group, member});
      }
    }
    history.waited_ns.resize(set.groups.size() * set.targets.size());
    history.was_moving.resize(history.watched.size() * set.targets.size());
  }
}

Inspection Inspector::inspect(Tables tables, CpuList gone) const {
  // A group of one cannot fall apart, so it is judged by the other groups of its CPU too.
  for (size_t set = 0; set < tables.size(); ++set) {
    if (plan_.sets[set].role == PmuRole::shared) continue;
    for (size_t row = 0; row < tables[set]->rows(); ++row) {
      if (std::ranges::any_of(tables[set]->groups_of(row), is_dead))
        gone.push_back(plan_.sets[set].targets[row].cpu);
    }
  }
  std::ranges::sort(gone);

  Inspection inspection;
  for (size_t set = 0; set < tables.size(); ++set) {
    ReadingTable& table = *tables[set];
    for (size_t row = 0; row < table.rows(); ++row) {
      // A shared box moves to another CPU by itself, and keeps counting.
      const bool lost_its_cpu = plan_.sets[set].role == PmuRole::shared
                                    ? std::ranges::any_of(table.groups_of(row), is_dead)
                                    : contains(gone, plan_.sets[set].targets[row].cpu);
      if (lost_its_cpu || has_stopped_counter(set, table, row)) {
        for (GroupReading& group : table.groups_of(row)) group.valid = false;
        inspection.broken.push_back({set, row});
      } else if (has_starving_group(set, table, row)) {
        inspection.starving = {set, row};
      }
    }
  }
  return inspection;
}

// Another tool can reset a box under us, and some of AMD's counters stick at their highest value. A channel
// with no memory on it never moves, so only one that did move counts.
bool Inspector::has_stopped_counter(size_t set, const ReadingTable& table, size_t row) const {
  const History& history = histories_[set];
  auto was_moving = history.was_moving.begin() + static_cast<ptrdiff_t>(row * history.watched.size());
  return std::ranges::any_of(history.watched, [&](const Watched& watched) {
    return *was_moving++ && table.groups_of(row)[watched.group].running_ns > 0 &&
           table.counts_of(row, watched.group)[watched.member] == 0;
  });
}

// Each group comes first once in a rotation. Other tools' groups lengthen that, hence the wide margin.
bool Inspector::has_starving_group(size_t set, const ReadingTable& table, size_t row) const {
  constexpr uint64_t kRotations = 4;
  constexpr uint64_t kShortestWaitMs = 900;
  const uint64_t rotation_ms = table.groups_per_row() * plan_.sets[set].rotation_interval_ms;
  const uint64_t patience_ns = std::max(kRotations * rotation_ms, kShortestWaitMs) * 1'000'000;
  auto waited_ns = histories_[set].waited_ns.begin() + static_cast<ptrdiff_t>(row * table.groups_per_row());
  return std::ranges::any_of(table.groups_of(row), [&](const GroupReading& group) {
    return add_wait(*waited_ns++, group) >= patience_ns;
  });
}

void Inspector::remember(Tables tables) {
  constexpr uint64_t kClearlyMoving = 1000;
  for (size_t set = 0; set < tables.size(); ++set) {
    const ReadingTable& table = *tables[set];
    History& history = histories_[set];
    std::ranges::transform(history.waited_ns, table.groups, history.waited_ns.begin(), add_wait);
    auto was_moving = history.was_moving.begin();
    for (size_t row = 0; row < table.rows(); ++row) {
      for (const auto& [group, member] : history.watched) {
        if (table.groups_of(row)[group].running_ns > 0)
          *was_moving = table.counts_of(row, group)[member] >= kClearlyMoving;
        ++was_moving;
      }
    }
  }
}

}  // namespace pmu
