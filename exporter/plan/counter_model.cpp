#include "plan/counter_model.h"

#include <algorithm>
#include <array>
#include <bit>

namespace pmu {
namespace {

// The kernel reads at most 16 KiB from a group.
constexpr size_t kLargestGroup = 1000;

CounterMask lowest_counters(CounterMask counters, int count) {
  while (std::popcount(counters) > count) counters ^= std::bit_floor(counters);
  return counters;
}

// Hands out counters as the kernel does: the choosiest events pick first, and prefer a fixed counter.
class Seating {
 public:
  void add(CounterMask counters, bool takes_pair = false) {
    if (counters == 0) return;
    if (size_ == claims_.size()) {
      overfull_ = true;
      return;
    }
    const Claim claim{counters, std::popcount(counters), takes_pair};
    size_t position = size_++;
    for (; position > 0 && claims_[position - 1].choices > claim.choices; --position) {
      claims_[position] = claims_[position - 1];
    }
    claims_[position] = claim;
  }

  bool seats_all() const {
    CounterMask taken = 0;
    for (const Claim& claim : std::span(claims_).first(size_)) {
      CounterMask free = claim.counters & ~taken & ~(claim.takes_pair ? taken >> 1 : 0);
      if ((free & ~kGeneralCounters) != 0) free &= ~kGeneralCounters;
      if (free == 0) return false;
      taken |= CounterMask{claim.takes_pair ? 3U : 1U} << std::countr_zero(free);
    }
    return !overfull_;
  }

 private:
  struct Claim {
    CounterMask counters;
    int choices;
    bool takes_pair;
  };

  std::array<Claim, 64> claims_;
  size_t size_ = 0;
  bool overfull_ = false;
};

}  // namespace

CounterModel::CounterModel(Setup setup)
    : setup_(std::move(setup)), general_(lowest_counters(kGeneralCounters, general_counters())) {
  if (setup_.watchdog_is_on && setup_.rules.watchdog) {
    watchdog_ = need_of({.code = {.type = setup_.pmu_type, .config = {*setup_.rules.watchdog}}}).counters;
  }
}

size_t CounterModel::add(const ModelEvent& event) {
  const auto known = std::ranges::find(events_, event.code, &Need::code);
  if (known != events_.end()) return known - events_.begin();
  const size_t index = events_.size();
  events_.push_back(need_of(event));
  for (const CounterRule& rule : setup_.rules.rules) {
    if (!rule.leader || event.code.type != setup_.pmu_type || !rule.covers(event.code.config[0])) continue;
    EventCode leader = event.code;
    leader.config[0] = (leader.config[0] & ~rule.leader->mask) | rule.leader->value;
    if (leader == event.code) continue;
    const size_t leader_index = add({.code = leader});
    events_[index].leader = leader_index;
  }
  return index;
}

CounterModel::Need CounterModel::need_of(const ModelEvent& event) {
  Need need{.code = event.code};
  std::optional<CounterMask> ruled;
  for (const CounterRule& rule : setup_.rules.rules) {
    // The rules are about raw codes, not the kernel's generic events.
    if (event.code.type != setup_.pmu_type || !rule.covers(event.code.config[0])) continue;
    if (!ruled && rule.counters) {
      ruled = rule.counters;
      need.takes_pair = rule.takes_pair;
    }
    if (!rule.shared) continue;
    auto name = std::ranges::find(register_names_, rule.shared->name);
    if (name == register_names_.end()) name = register_names_.insert(name, rule.shared->name);
    need.registers.push_back({.id = static_cast<size_t>(name - register_names_.begin()),
                              .value = event.code.config.at(rule.shared->word) & rule.shared->bits,
                              .copies = rule.shared->copies});
  }
  if (ruled == CounterMask{0}) return need;
  const CounterMask allowed = ruled.value_or(event.listed_counters);
  need.counters = allowed & (general_ | ~kGeneralCounters);
  // While the general counters have no known limit, an event that can use one always finds it.
  if (need.counters == 0 || (general_ == 0 && (allowed & kGeneralCounters) != 0)) need.counters = general_;
  if (const auto seats = setup_.facts.seats.find(event.code); seats != setup_.facts.seats.end()) {
    need.counters = lowest_counters(need.counters == 0 ? kGeneralCounters : need.counters, seats->second);
  }
  return need;
}

bool CounterModel::is_leader(size_t event) const {
  return std::ranges::any_of(events_, [&](const Need& need) { return need.leader == event; });
}

std::optional<Members> CounterModel::with(Members group, size_t event) const {
  if (std::ranges::count(group, event) == 0) group.push_back(event);
  if (const std::optional<size_t> leader = events_[event].leader; leader && group.front() != *leader) {
    std::erase(group, *leader);
    group.insert(group.begin(), *leader);
  }
  if (!is_valid_group(group)) return std::nullopt;
  return group;
}

bool CounterModel::is_valid_group(const Members& group) const {
  const auto is_led = [&](size_t event) {
    return events_[event].leader.value_or(group.front()) == group.front();
  };
  const auto is_inside = [&](const std::vector<EventCode>& conflict) {
    return std::ranges::all_of(conflict, [&](const EventCode& code) {
      return std::ranges::count(group, code, [&](size_t event) { return events_[event].code; }) >=
             std::ranges::count(conflict, code);
    });
  };
  return group.size() <= kLargestGroup && std::ranges::all_of(group, is_led) &&
         run_together(group, setup_.spare_counters) &&
         std::ranges::none_of(setup_.facts.conflicts, is_inside);
}

bool CounterModel::run_together(std::span<const size_t> events, int left_over) const {
  Seating seating;
  seating.add(watchdog_);
  for (const size_t event : events) seating.add(events_[event].counters, events_[event].takes_pair);
  for (int other = 0; other < setup_.facts.held_counters + left_over; ++other) seating.add(general_);
  return seating.seats_all() && registers_suffice(events);
}

int CounterModel::counters_left(std::span<const size_t> events) const {
  int left = 0;
  while (left < general_counters() && run_together(events, left + 1)) ++left;
  return left;
}

bool CounterModel::registers_suffice(std::span<const size_t> events) const {
  std::vector<const RegisterUse*> distinct;
  for (const size_t event : events) {
    for (const RegisterUse& use : events_[event].registers) {
      const auto same_register = [&](const RegisterUse* other) { return other->id == use.id; };
      const auto same_value = [&](const RegisterUse* other) {
        return same_register(other) && other->value == use.value;
      };
      if (std::ranges::any_of(distinct, same_value)) continue;
      if (static_cast<size_t>(std::ranges::count_if(distinct, same_register)) >= use.copies) return false;
      distinct.push_back(&use);
    }
  }
  return true;
}

}  // namespace pmu
