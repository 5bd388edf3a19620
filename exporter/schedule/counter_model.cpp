#include "schedule/counter_model.h"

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
class CounterAssignment {
 public:
  void add(const CounterClaim& claim) {
    if (claim.counters == 0) return;
    if (size_ == claims_.size()) {
      overfull_ = true;
      return;
    }
    size_t position = size_++;
    for (; position > 0 && claims_[position - 1]->choices > claim.choices; --position) {
      claims_[position] = claims_[position - 1];
    }
    claims_[position] = &claim;
  }

  bool serves_all() const {
    CounterMask taken = 0;
    for (const CounterClaim* claim : std::span(claims_).first(size_)) {
      CounterMask free = claim->counters & ~taken & ~(claim->takes_pair ? taken >> 1 : 0);
      if (claim->prefers_fixed && (free & ~kGeneralCounters) != 0) free &= ~kGeneralCounters;
      if (free == 0) return false;
      taken |= CounterMask{claim->takes_pair ? 3U : 1U} << std::countr_zero(free);
    }
    return !overfull_;
  }

 private:
  std::array<const CounterClaim*, 64> claims_;
  size_t size_ = 0;
  bool overfull_ = false;
};

CounterClaim claim_of(CounterMask counters, bool takes_pair = false) {
  return {counters, std::popcount(counters), takes_pair};
}

}  // namespace

CounterModel::CounterModel(Setup setup)
    : setup_(std::move(setup)), general_(claim_of(lowest_counters(kGeneralCounters, general_counters()))) {
  if (setup_.watchdog_is_on && setup_.rules.watchdog) {
    others_.push_back(need_of({.code = {.type = setup_.pmu_type, .config = {*setup_.rules.watchdog}}}).claim);
  }
  // The holder may be able to make way. If it cannot, our event never runs, which is a fact of its own.
  for (CounterMask held = setup_.facts.held_fixed_counters; held != 0; held ^= std::bit_floor(held))
    others_.push_back(claim_of(std::bit_floor(held) | general_.counters));
}

size_t CounterModel::add(const ModelEvent& event) {
  if (const std::optional<size_t> known = find(event.code)) return *known;
  const size_t index = events_.size();
  indexes_[event.code] = index;
  events_.push_back(need_of(event));
  const std::optional<uint64_t> leader_config = setup_.rules.leader_of(event.code.config[0]);
  if (leader_config && event.code.type == setup_.pmu_type) {
    EventCode leader = event.code;
    leader.config[0] = *leader_config;
    const size_t leader_index = add({.code = leader});
    events_[index].leader = leader_index;
  }
  return index;
}

CounterModel::Need CounterModel::need_of(const ModelEvent& event) {
  Need need{.code = event.code};
  std::optional<CounterMask> ruled;
  bool takes_pair = false;
  bool is_moved = false;
  for (const CounterRule& rule : setup_.rules.rules) {
    // The rules are about raw codes, not the kernel's generic events.
    if (event.code.type != setup_.pmu_type || !rule.covers(event.code.config[0])) continue;
    if (!ruled && rule.counters) {
      ruled = rule.counters;
      takes_pair = rule.takes_pair;
      is_moved = rule.is_moved;
    }
    if (!rule.shared) continue;
    auto name = std::ranges::find(register_names_, rule.shared->name);
    if (name == register_names_.end()) name = register_names_.insert(name, rule.shared->name);
    need.registers.push_back({.id = static_cast<size_t>(name - register_names_.begin()),
                              .value = event.code.config.at(rule.shared->word) & rule.shared->bits,
                              .copies = rule.shared->copies});
  }
  if (ruled == CounterMask{0}) return need;
  const CounterMask general = general_.counters;
  const CounterMask allowed = ruled.value_or(event.listed_counters);
  CounterMask counters = allowed & (general | ~kGeneralCounters);
  // While the general counters have no known limit, an event that can use one always finds it.
  if (counters == 0 || (general == 0 && (allowed & kGeneralCounters) != 0)) counters = general;
  if (const auto usable_counters = setup_.facts.usable_counters.find(event.code);
      usable_counters != setup_.facts.usable_counters.end()) {
    const bool table_is_stricter = !ruled && std::popcount(counters) < usable_counters->second;
    counters = lowest_counters(table_is_stricter || counters == 0 ? kGeneralCounters : counters,
                               usable_counters->second);
  }
  need.claim = claim_of(counters, takes_pair);
  // Once the kernel has disagreed with us, we no longer count on it to move an event out of another's way.
  need.claim.prefers_fixed = !is_moved || (setup_.facts.conflicts.empty() && setup_.facts.held_counters == 0);
  return need;
}

void CounterModel::avoid_known_conflicts() {
  for (const std::vector<EventCode>& codes : setup_.facts.conflicts) {
    Members events;
    for (const EventCode& code : codes) {
      if (const std::optional<size_t> event = find(code)) events.push_back(*event);
    }
    if (events.size() == codes.size()) conflicts_.push_back(std::move(events));
  }
}

std::optional<size_t> CounterModel::find(const EventCode& code) const {
  const auto known = indexes_.find(code);
  if (known == indexes_.end()) return std::nullopt;
  return known->second;
}

bool CounterModel::needs_general_counter(size_t event) const {
  const CounterMask counters = events_[event].claim.counters;
  return general_.counters != 0 && counters != 0 && (counters & ~kGeneralCounters) == 0;
}

CounterMask CounterModel::free_fixed_counter(size_t event) const {
  const CounterMask fixed = events_[event].claim.counters & ~kGeneralCounters;
  if (fixed == 0 || events_[event].leader) return 0;
  return run_together({&event, 1}, counters_left({})) ? fixed : 0;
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
  const auto is_inside = [&](const Members& conflict) {
    return std::ranges::all_of(conflict, [&](size_t event) {
      return std::ranges::count(group, event) >= std::ranges::count(conflict, event);
    });
  };
  return group.size() <= kLargestGroup && std::ranges::all_of(group, is_led) &&
         run_together(group, setup_.spare_counters) && std::ranges::none_of(conflicts_, is_inside);
}

bool CounterModel::run_together(std::span<const size_t> events, int left_over) const {
  CounterAssignment assignment;
  for (const CounterClaim& claim : others_) assignment.add(claim);
  for (const size_t event : events) assignment.add(events_[event].claim);
  for (int other = 0; other < setup_.facts.held_counters + left_over; ++other) assignment.add(general_);
  return assignment.serves_all() && registers_suffice(events);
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
