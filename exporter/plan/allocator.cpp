#include "plan/allocator.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

namespace pmu {
namespace {

// The events that the candidates need, by the name of their counter set.
std::map<std::string, std::vector<size_t>> events_by_set(const std::vector<const Candidate*>& chosen,
                                                         const Binder& binder) {
  std::set<size_t> events;
  for (const Candidate* candidate : chosen) events.insert(candidate->events.begin(), candidate->events.end());
  std::map<std::string, std::vector<size_t>> sets;
  for (const size_t event : events) sets[binder.events()[event].key.pmu].push_back(event);
  return sets;
}

std::vector<const Candidate*> available_among(const std::vector<Candidate>& candidates) {
  std::vector<const Candidate*> available;
  for (const Candidate& candidate : candidates) {
    if (candidate.is_available()) available.push_back(&candidate);
  }
  return available;
}

size_t descriptors_of(const Allocation& allocation) {
  size_t count = 0;
  for (const CounterSet& set : allocation.sets) count += set.descriptors();
  return count;
}

std::optional<size_t> find_own_anchor(const EventCode& code, const CounterSet& set,
                                      const CounterModel::Setup& setup) {
  for (const CounterRule& rule : setup.rules.rules) {
    if (code.type != setup.pmu_type || !rule.covers(code.config[0])) continue;
    for (const uint64_t config : rule.follows) {
      for (const size_t anchor : set.anchors) {
        if (set.events[anchor].code.config[0] == config) return anchor;
      }
    }
  }
  return std::nullopt;
}

std::vector<std::string> sysfs_events_of(const Pmu& pmu) {
  std::vector<std::string> events;
  for (const auto& [name, event] : pmu.layout->events) events.push_back(name + ":" + event.terms);
  return events;
}

// An anchor or a leader that no metric asked for goes by its raw code.
std::string name_of_helper(const EventCode& code) {
  return fmt::format("r{:x}", code.config[0]);
}

}  // namespace

Allocator::Allocator(const Machine& machine, const KernelFacts& facts, const Binder& binder,
                     const Selection& selection, const PlanOptions& options, int spare_counters)
    : machine_(machine),
      facts_(facts),
      binder_(binder),
      selection_(selection),
      options_(options),
      spare_counters_(spare_counters) {}

Allocation Allocator::allocate(std::vector<Candidate>& candidates) const {
  refuse_what_never_fits(candidates);
  const Chosen wanted = available_among(candidates);
  std::optional<Allocation> whole;
  for (const Effort effort : {Effort::least_error, Effort::fewest_descriptors}) {
    whole = lay_out(wanted, effort);
    if (!whole || descriptors_of(*whole) > options_.descriptor_budget) continue;
    account_for_shared_boxes(*whole);
    return std::move(*whole);
  }

  const std::string detail =
      whole ? fmt::format(
                  "the selection needs {} descriptors for counters, and the limit leaves {}; raise it "
                  "(LimitNOFILE=, ulimit -Hn) or select less",
                  descriptors_of(*whole), options_.descriptor_budget)
            : fmt::format(
                  "the selection does not fit in {} groups that keep {} counters spare; lower "
                  "spare_counters or select less",
                  kMostGroups, spare_counters_);
  Chosen admitted;
  // Enough to look at each metric of the largest table, and few enough to refuse a huge config quickly.
  int tries_left = 1000;
  admit(wanted, admitted, tries_left);
  for (Candidate& candidate : candidates) {
    if (!candidate.is_available() || std::ranges::binary_search(admitted, &candidate)) continue;
    candidate.metric.unavailable = {Reason::limit, detail};
  }
  Allocation part = lay_out(admitted, Effort::fewest_descriptors).value();
  account_for_shared_boxes(part);
  return part;
}

// Takes the whole run if it fits, and otherwise each half in turn.
void Allocator::admit(std::span<const Candidate* const> wanted, Chosen& admitted, int& tries_left) const {
  if (tries_left-- <= 0) return;
  admitted.insert(admitted.end(), wanted.begin(), wanted.end());
  if (fits(admitted)) return;
  admitted.resize(admitted.size() - wanted.size());
  if (wanted.size() <= 1) return;
  admit(wanted.first(wanted.size() / 2), admitted, tries_left);
  admit(wanted.subspan(wanted.size() / 2), admitted, tries_left);
}

bool Allocator::fits(const Chosen& chosen) const {
  size_t at_least = 0;
  for (const auto& [name, events] : events_by_set(chosen, binder_)) {
    at_least += events.size() * targets_of(binder_.events()[events.front()]).size();
  }
  if (at_least > options_.descriptor_budget) return false;
  const std::optional<Allocation> allocation = lay_out(chosen, Effort::fewest_descriptors);
  return allocation && descriptors_of(*allocation) <= options_.descriptor_budget;
}

void Allocator::refuse_what_never_fits(std::vector<Candidate>& candidates) const {
  std::map<size_t, Unavailable> refused;
  for (const auto& [name, events] : events_by_set(available_among(candidates), binder_)) {
    CounterModel model(setup_for(events));
    for (const size_t index : events) model.add({.code = binder_.events()[index].key.code});
    model.avoid_known_conflicts();
    for (const size_t index : events) {
      const BoundEvent& event = binder_.events()[index];
      const size_t own = model.add({.code = event.key.code});
      if (model.with({}, own)) continue;
      refused[index] =
          model.spare_counters() > 0 && model.run_together({&own, 1}, 0)
              ? Unavailable{Reason::limit, fmt::format("spare_counters leaves no counter for {}", event.name)}
              : Unavailable{Reason::not_scheduled,
                            fmt::format("other tools hold all counters that {} can use", event.name)};
    }
  }
  for (Candidate& candidate : candidates) {
    for (const size_t event : candidate.events) {
      if (candidate.is_available() && refused.contains(event))
        candidate.metric.unavailable = refused.at(event);
    }
  }
}

CounterModel::Setup Allocator::setup_for(const std::vector<size_t>& events) const {
  const BoundEvent& first = binder_.events()[events.front()];
  CounterModel::Setup setup;
  if (const auto known = facts_.pmus.find(first.key.pmu); known != facts_.pmus.end())
    setup.facts = known->second;
  if (first.key.pmu == kSoftwareSet) return setup;

  const bool is_core = first.role == PmuRole::core;
  setup.rules = machine_.catalog->rules_for(
      first.kind, is_core, is_core ? sysfs_events_of(*first.boxes.front()) : std::vector<std::string>());
  setup.pmu_type = first.boxes.front()->type;
  setup.watchdog_is_on = is_core && machine_.host.nmi_watchdog;
  setup.spare_counters = is_core ? spare_counters_ : 0;
  setup.general_counters =
      setup.facts.general_counters ? setup.facts.general_counters : setup.rules.general_counters;
  if (!setup.general_counters && !is_core) {
    uint32_t listed = 0;
    for (const size_t event : events) listed |= binder_.events()[event].counters;
    if (listed != 0) setup.general_counters = std::bit_width(listed);
  }
  return setup;
}

std::vector<Target> Allocator::targets_of(const BoundEvent& event) const {
  if (selection_.subject.follows_tasks) return {{.box = event.key.pmu}};
  std::vector<Target> targets;
  if (event.key.pmu == kSoftwareSet) {
    for (const Cpu& cpu : machine_.host.topology.cpus)
      targets.push_back({.box = event.key.pmu, .cpu = cpu.number});
  } else {
    for (const Pmu* box : event.boxes) {
      for (const int cpu : box->cpus)
        targets.push_back({box->name, box->type, cpu, machine_.host.topology.find(cpu)->threads == 1});
    }
  }
  std::erase_if(targets, [&](const Target& target) { return contains(selection_.exclude_cpus, target.cpu); });
  return targets;
}

// Nothing if the event is only on box 0, which is right in any case.
std::optional<ClockPair> Allocator::clocks_of(const BoundEvent& event, uint64_t config) const {
  const auto first = std::ranges::find(machine_.host.pmus, event.kind + "_0", &Pmu::name);
  const Pmu* other = event.boxes.back();
  if (first == machine_.host.pmus.end() || other == &*first) return std::nullopt;
  return ClockPair{{.type = first->type, .config = {config}}, {.type = other->type, .config = {config}}};
}

std::optional<Allocation> Allocator::lay_out(const Chosen& chosen, Effort effort) const {
  Allocation allocation;
  for (const auto& [name, events] : events_by_set(chosen, binder_)) {
    std::optional<CounterSet> set = lay_out_set(events, chosen, effort, allocation);
    if (!set) return std::nullopt;
    allocation.sets.push_back(std::move(*set));
  }
  return allocation;
}

std::optional<CounterSet> Allocator::lay_out_set(const std::vector<size_t>& events, const Chosen& chosen,
                                                 Effort effort, Allocation& allocation) const {
  const BoundEvent& first = binder_.events()[events.front()];
  const bool is_core = first.role == PmuRole::core;
  const CounterModel::Setup setup = setup_for(events);
  CounterModel model(setup);
  CounterSet set{.pmu = first.key.pmu,
                 .role = first.key.pmu == kSoftwareSet ? PmuRole::software : first.role,
                 .targets = targets_of(first)};

  // A table lists the counters of a CPU with SMT on. An event that may use all of those may use any.
  const uint32_t all_listed = is_core ? machine_.catalog->listed_counters(first.kind) : 0;
  const auto listed_counters = [&](const BoundEvent& event) {
    return event.counters == all_listed ? 0 : event.counters;
  };
  std::map<size_t, size_t> own_index;
  for (const size_t index : events) {
    const BoundEvent& event = binder_.events()[index];
    own_index[index] = model.add({event.key.code, listed_counters(event)});
  }
  std::vector<size_t> anchors;
  for (const uint64_t config : setup.rules.anchors) {
    const EventCode code = binder_.resolver().raw_core_event(*first.boxes.front(), config);
    if (!facts_.refusals.contains({set.pmu, code})) anchors.push_back(model.add({.code = code}));
  }
  model.avoid_known_conflicts();
  for (size_t own = 0; own < model.size(); ++own) {
    set.events.push_back({.code = model.code(own),
                          .name = name_of_helper(model.code(own)),
                          .leader = model.leader_of(own),
                          .fixed_counter = model.free_fixed_counter(own)});
  }
  for (const auto& [index, own] : own_index) {
    set.events[own].name = binder_.events()[index].name;
    set.events[own].limited_by_table = listed_counters(binder_.events()[index]) != 0;
    set.events[own].always_moves = binder_.events()[index].always_moves;
    set.events[own].moves_with_work = binder_.events()[index].moves_with_work;
    allocation.slots[index] = {allocation.sets.size(), own};
  }

  std::vector<Demand> demands;
  for (const Candidate* candidate : chosen) {
    Demand demand;
    for (const size_t index : candidate->events) {
      if (!own_index.contains(index)) continue;
      demand.push_back(own_index.at(index));
      set.events[demand.back()].needed_by.insert(candidate->metric.subject);
    }
    std::ranges::sort(demand);
    if (!demand.empty()) demands.push_back(std::move(demand));
  }

  const std::optional<Packing> packing = pack(model, demands, anchors, effort);
  if (!packing) return std::nullopt;
  for (size_t group = 0; group < packing->groups.size(); ++group) {
    set.groups.push_back({packing->groups[group], packing->rotation.shares[group]});
  }
  set.anchors = packing->anchors;
  for (PlannedEvent& event : set.events) event.own_anchor = find_own_anchor(event.code, set, setup);
  set.rotates = packing->rotation.rotates;
  if (!first.boxes.empty()) set.rotation_interval_ms = first.boxes.front()->rotation_interval_ms;
  if (setup.rules.clock) set.clocks = clocks_of(first, *setup.rules.clock);
  if (is_core) {
    const Pmu& pmu = *first.boxes.front();
    note_known_events(set, setup.rules, pmu);
    set.general_counters = model.general_counters();
    set.free_counters = packing->rotation.fewest_free_counters;
    set.unheld_counters = model.counters_left({});
    if (machine_.host.core_pmus().size() > 1) {
      std::ranges::set_difference(pmu.cpus, selection_.exclude_cpus,
                                  std::back_inserter(set.own_cpus.emplace()));
    }
    if (setup.rules.probe) set.probe = binder_.resolver().raw_core_event(pmu, *setup.rules.probe);
  }
  return set;
}

// A box can be in several sets, as when one formula sums all boxes and another names the first.
void Allocator::account_for_shared_boxes(Allocation& allocation) const {
  std::map<std::string, std::vector<size_t>> sets_of_box;
  for (size_t set = 0; set < allocation.sets.size(); ++set) {
    if (allocation.sets[set].role != PmuRole::shared) continue;
    for (const Target& target : allocation.sets[set].targets) {
      std::vector<size_t>& sets = sets_of_box[target.box];
      if (sets.empty() || sets.back() != set) sets.push_back(set);
    }
  }
  for (const auto& [box, sets] : sets_of_box) {
    if (sets.size() > 1) rotate_together(sets, allocation);
  }
}

// Lowers the groups' shares to what they get on a box where all these sets take turns.
void Allocator::rotate_together(const std::vector<size_t>& sets, Allocation& allocation) const {
  std::map<size_t, std::vector<size_t>> events_of_set;
  for (const auto& [event, slot] : allocation.slots) events_of_set[slot.set].push_back(event);

  CounterModel::Setup joint = setup_for(events_of_set.at(sets.front()));
  for (const size_t set : sets) {
    const CounterModel::Setup own = setup_for(events_of_set.at(set));
    joint.general_counters = std::max(joint.general_counters, own.general_counters);
    for (const auto& [code, usable] : own.facts.usable_counters)
      joint.general_counters = std::max(joint.general_counters, {usable});
  }

  CounterModel model(joint);
  std::vector<Members> groups;
  for (const size_t set : sets) {
    std::map<size_t, size_t> in_model;
    for (const size_t event : events_of_set.at(set)) {
      ModelEvent same_type{binder_.events()[event].key.code, binder_.events()[event].counters};
      same_type.code.type = joint.pmu_type;
      in_model[allocation.slots.at(event).event] = model.add(same_type);
    }
    for (const CounterGroup& group : allocation.sets[set].groups) {
      Members& members = groups.emplace_back();
      for (const size_t member : group.members) members.push_back(in_model.at(member));
    }
  }

  const Rotation rotation = simulate_rotation(model, groups);
  auto share = rotation.shares.begin();
  for (const size_t index : sets) {
    CounterSet& set = allocation.sets[index];
    set.rotates |= rotation.rotates;
    set.shares_unmeasured_box = !joint.general_counters;
    for (CounterGroup& group : set.groups) group.share = std::min(group.share, *share++);
  }
}

void Allocator::note_known_events(CounterSet& set, const PmuRules& rules, const Pmu& core) const {
  const auto find = [&](uint64_t config) -> std::optional<size_t> {
    const auto event =
        std::ranges::find(set.events, binder_.resolver().raw_core_event(core, config), &PlannedEvent::code);
    return event == set.events.end() ? std::nullopt : std::optional(event - set.events.begin());
  };
  if (rules.watchdog) set.cycles = find(*rules.watchdog);
  const auto sum = std::ranges::find_if(rules.rules, &CounterRule::add_up_to_leader);
  if (sum == rules.rules.end()) return;
  for (const BitPattern& part : sum->events) {
    if (const std::optional<size_t> event = find(part.value)) set.parts_of_leader.push_back(*event);
  }
  if (set.parts_of_leader.size() < sum->events.size()) set.parts_of_leader.clear();
}

std::vector<Saving> Allocator::find_savings(const std::vector<Candidate>& candidates,
                                            const Allocation& allocation) const {
  const Chosen all = available_among(candidates);
  const auto all_events = events_by_set(all, binder_);
  std::set<std::string> choices;
  for (const Candidate* candidate : all) choices.insert(candidate->chosen_by);

  std::vector<Saving> savings;
  for (const std::string& choice : choices) {
    Chosen others = all;
    std::erase_if(others, [&](const Candidate* candidate) { return candidate->chosen_by == choice; });
    auto other_events = events_by_set(others, binder_);
    for (size_t index = 0; index < allocation.sets.size(); ++index) {
      const CounterSet& set = allocation.sets[index];
      const std::vector<size_t>& remaining = other_events[set.pmu];
      const size_t dropped = all_events.at(set.pmu).size() - remaining.size();
      if (!set.rotates || dropped == 0) continue;
      Allocation scratch;
      const auto smaller =
          remaining.empty() ? CounterSet{} : lay_out_set(remaining, others, Effort::fewest_groups, scratch);
      if (smaller) savings.push_back({choice, index, dropped, smaller->groups.size()});
    }
  }
  std::ranges::stable_sort(savings, std::greater(), &Saving::events_only_it_needs);
  return savings;
}

}  // namespace pmu
