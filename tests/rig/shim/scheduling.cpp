#include "scheduling.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace sim {

Need need_of(const Pmu& pmu, u64 config, u64 config1) {
  Need need{pmu.general};
  for (const Constraint& c : pmu.constraints) {
    if ((config & c.mask) < c.low || (config & c.mask) > c.high) continue;
    need = {c.counters, c.pair};
    break;
  }
  for (const Register& r : pmu.registers) {
    if ((config & r.mask) != r.match) continue;
    need.shared = &r;
    need.shared_value = config1 & r.bits;
  }
  return need;
}

// The choosiest events pick first, and prefer a fixed counter.
bool fits(std::vector<Need> needs) {
  std::ranges::stable_sort(needs, {}, [](const Need& n) { return std::popcount(n.counters); });
  std::map<size_t, std::set<u64>> values;
  u64 used = 0;
  for (const Need& need : needs) {
    u64 free = need.counters & ~used & ~(need.pair ? used >> 1 : 0);
    if (free & kSpecialCounters) free &= kSpecialCounters;
    if (!free) return false;
    used |= (need.pair ? 3ULL : 1ULL) << std::countr_zero(free);
    if (!need.shared) continue;
    values[need.shared->number].insert(need.shared_value);
    if (values[need.shared->number].size() > need.shared->copies) return false;
  }
  return true;
}

std::vector<Need> with_group(std::vector<Need> needs, const Event& leader) {
  for (const Event* e : leader.members)
    if (!e->pmu->unlimited() && (e->on || e == &leader)) needs.push_back(e->need);
  return needs;
}

// Pinned groups go first. The others queue up: each turn admits groups from the head of the
// queue until one does not fit, then the head moves to the tail. Shares average a whole round.
void Context::plan() {
  if (!std::exchange(stale, false)) return;
  std::vector<Need> pinned;
  if (machine().watchdog && pmu->core())
    pinned.push_back(need_of(*pmu, pmu->generic.at(PERF_COUNT_HW_CPU_CYCLES), 0));
  std::vector<Event*> queue;
  for (Event* group : groups) {
    group->share = 0;
    group->turns = {false};
    if (!group->on || group->failed) continue;
    if (!group->attr.pinned) {
      queue.push_back(group);
    } else if (auto needs = with_group(pinned, *group); fits(needs)) {
      pinned = needs;
      group->share = 1;
      group->turns = {true};
    } else {
      group->failed = true;
    }
  }
  size_t n = queue.size();
  for (Event* group : queue) group->turns.assign(n, false);
  for (size_t head = 0; head < n; head++) {
    auto needs = pinned;
    for (size_t i = head; i < head + n && fits(needs = with_group(needs, *queue[i % n])); i++)
      queue[i % n]->turns[head] = true;
  }
  for (Event* group : queue) group->share = (long double)std::ranges::count(group->turns, true) / n;
}

void Context::catch_up(Event& group, u64 time) {
  plan();
  if (time <= group.since || bursty_seed()) return;
  u64 elapsed = time - std::exchange(group.since, time);
  if (!group.on || group.failed) return;
  for (Event* e : group.members) {
    if (!e->on) continue;
    e->enabled += elapsed;
    e->running += elapsed * group.share;
  }
}

void Context::will_change() {
  if (u64 time = now(); std::exchange(changed, time) != time)
    for (Event* group : groups) catch_up(*group, time);
  stale = true;
}

void Context::add(Event& group) {
  will_change();
  groups.push_back(&group);
  group.context = this;
  group.since = changed;
}

void Context::remove(Event& group) {
  will_change();
  std::erase(groups, &group);
}

}  // namespace sim
