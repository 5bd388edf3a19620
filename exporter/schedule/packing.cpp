#include "schedule/packing.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "schedule/annealing.h"

namespace pmu {
namespace {

std::optional<Members> with_all(const CounterModel& model, Members group, const Demand& events) {
  for (const size_t event : events) {
    std::optional<Members> larger = model.with(std::move(group), event);
    if (!larger) return std::nullopt;
    group = std::move(*larger);
  }
  return group;
}

// The events that some demand has, those that most demands have first.
std::vector<size_t> by_popularity(const std::vector<Demand>& demands, size_t event_count) {
  std::vector<size_t> users(event_count);
  for (const Demand& demand : demands) {
    for (const size_t event : demand) ++users[event];
  }
  std::vector<size_t> events(event_count);
  std::iota(events.begin(), events.end(), 0);
  std::erase_if(events, [&](size_t event) { return users[event] == 0; });
  std::ranges::stable_sort(events, std::greater(), [&](size_t event) { return users[event]; });
  return events;
}

// How many copies of a bundle run at once: the fewer, the harder it is to place.
size_t ease_of_placing(const CounterModel& model, const Demand& bundle, const Members& base) {
  Members running = base;
  size_t copies = 0;
  for (; copies <= static_cast<size_t>(model.general_counters()); ++copies) {
    std::ranges::copy_if(bundle, std::back_inserter(running),
                         [&](size_t event) { return std::ranges::count(base, event) == 0; });
    if (!model.run_together(running, 0)) break;
  }
  return copies;
}

// Puts each bundle whole in the group that it adds least to. Every group starts as `base`.
std::vector<Members> best_fit(const CounterModel& model, const std::vector<Demand>& bundles,
                              const Members& base) {
  std::vector<std::pair<size_t, size_t>> order;
  order.reserve(bundles.size());
  for (size_t index = 0; index < bundles.size(); ++index) {
    const size_t pairs_first = bundles[index].size() > 1 ? 0 : kFirstFixedCounter + 1;
    order.emplace_back(pairs_first + ease_of_placing(model, bundles[index], base), index);
  }
  std::ranges::sort(order);

  std::vector<Members> groups;
  for (const auto& [ease, index] : order) {
    const Demand& bundle = bundles[index];
    std::optional<size_t> best;
    Members best_group;
    size_t fewest_added = bundle.size() + 1;
    for (size_t group = 0; group < groups.size() && fewest_added > 0; ++group) {
      const size_t added = std::ranges::count_if(
          bundle, [&](size_t event) { return std::ranges::count(groups[group], event) == 0; });
      if (added >= fewest_added) continue;
      if (std::optional<Members> larger = with_all(model, groups[group], bundle)) {
        best = group;
        best_group = std::move(*larger);
        fewest_added = added;
      }
    }
    if (best) {
      groups[*best] = std::move(best_group);
    } else {
      groups.push_back(with_all(model, base, bundle).value());
    }
    if (groups.size() > kMostGroups) break;
  }
  return groups;
}

// The base with one more event, if every bundle still fits beside it.
std::optional<Members> widen_base(const CounterModel& model, const Members& base, size_t event,
                                  const std::vector<Demand>& bundles) {
  std::optional<Members> wider = model.with(base, event);
  const auto fits = [&](const Demand& bundle) { return with_all(model, *wider, bundle).has_value(); };
  if (!wider || !std::ranges::all_of(bundles, fits)) return std::nullopt;
  return wider;
}

// The events that take no general counter, and so can be in every group for nothing.
Members free_riders(const CounterModel& model, const std::vector<size_t>& candidates,
                    const std::vector<Demand>& bundles) {
  Members base;
  const int general = model.counters_left(base);
  for (const size_t event : candidates) {
    const std::optional<Members> wider = model.with(base, event);
    if (!wider || model.counters_left(*wider) < general) continue;
    base = widen_base(model, base, event, bundles).value_or(base);
  }
  return base;
}

void fill_with_copies(const CounterModel& model, const std::vector<size_t>& events,
                      std::vector<Members>& groups) {
  for (Members& group : groups) {
    for (const size_t event : events) group = model.with(group, event).value_or(group);
  }
}

// Two small groups can be on at once, and then take the spare counters. Full ones keep each other off.
void pad_with_repeats(const CounterModel& model, std::vector<Members>& groups) {
  for (Members& group : groups) {
    for (size_t position = 0; position < group.size(); ++position) {
      const int left = model.counters_left(group);
      group.push_back(group[position]);
      if (!model.is_valid_group(group) || model.counters_left(group) == left) group.pop_back();
    }
  }
}

std::optional<Packing> finish(const CounterModel& model, std::vector<Members> groups,
                              const std::vector<size_t>& events) {
  if (groups.size() > kMostGroups) return std::nullopt;
  const auto keeps_spare = [&] {
    return simulate_rotation(model, groups).fewest_free_counters >=
           std::min(model.spare_counters(), model.general_counters());
  };
  if (!keeps_spare()) {
    fill_with_copies(model, events, groups);
    pad_with_repeats(model, groups);
    if (!keeps_spare()) return std::nullopt;
  }
  Rotation rotation = simulate_rotation(model, groups);
  return Packing{.groups = std::move(groups), .rotation = std::move(rotation)};
}

// The bases worth trying: the free riders, and those with the events that most metrics need.
std::vector<Members> candidate_bases(const CounterModel& model, const std::vector<size_t>& events,
                                     const std::vector<size_t>& anchors, const std::vector<Demand>& bundles) {
  std::vector<size_t> candidates = events;
  candidates.insert(candidates.end(), anchors.begin(), anchors.end());
  std::vector<Members> bases{free_riders(model, candidates, bundles)};
  const auto is_anchor = [&](size_t event) { return std::ranges::count(anchors, event) > 0; };
  if (std::ranges::any_of(bases.front(), is_anchor)) return bases;
  const auto paid = std::ranges::find_if(candidates, is_anchor);
  if (paid == candidates.end()) return bases;
  if (auto anchored = widen_base(model, bases.front(), *paid, bundles)) bases.push_back(std::move(*anchored));
  return bases;
}

// A rotation that is twice as long can give events shares between those of the short one, such as three turns
// in eight. It takes twice the descriptors and reads, so it is for plans that have the whole PMU, and must
// pay.
double arrange(const CounterModel& model, const AnnealingTask& task, std::vector<Members>& groups) {
  constexpr size_t kLongestDoubledRotation = 32;
  constexpr double kLeastGainForEachMetric = 0.01;
  const double cost = anneal(model, task, groups);
  if (!task.anchored || model.spare_counters() > 0 || 2 * groups.size() > kLongestDoubledRotation)
    return cost;
  std::vector<Members> doubled = groups;
  doubled.insert(doubled.end(), groups.begin(), groups.end());
  const double doubled_cost = anneal(model, task, doubled);
  if (cost - doubled_cost < kLeastGainForEachMetric * static_cast<double>(task.demands.size())) return cost;
  groups = std::move(doubled);
  return doubled_cost;
}

std::optional<Packing> pack_for_accuracy(const CounterModel& model, const std::vector<Demand>& demands,
                                         const std::vector<size_t>& events,
                                         const std::vector<size_t>& anchors, std::vector<Demand> bundles,
                                         Effort effort) {
  std::set<Demand> pairs;
  for (const Demand& demand : demands) {
    if (demand.size() == 2 && with_all(model, {}, demand)) pairs.insert(demand);
  }
  bundles.insert(bundles.end(), pairs.begin(), pairs.end());

  std::optional<Packing> best;
  double least_cost = 0;
  for (const Members& base : candidate_bases(model, events, anchors, bundles)) {
    std::vector<Members> groups = best_fit(model, bundles, base);
    if (groups.size() > kMostGroups) continue;
    const bool anchored = std::ranges::find_first_of(base, anchors) != base.end();
    const double cost =
        effort == Effort::least_error ? arrange(model, {demands, pairs, events, base, anchored}, groups) : 0;
    if (best && cost >= least_cost) continue;
    fill_with_copies(model, events, groups);
    if (std::optional<Packing> packing = finish(model, std::move(groups), events)) {
      best = std::move(packing);
      least_cost = cost;
    }
  }
  if (!best) return best;
  for (const size_t event : best->groups.front()) {
    const auto holds = [&](const Members& group) { return std::ranges::count(group, event) > 0; };
    const bool follows_load = holds(anchors) || (!anchors.empty() && model.is_leader(event));
    if (follows_load && !holds(best->anchors) && std::ranges::all_of(best->groups, holds))
      best->anchors.push_back(event);
  }
  return best;
}

}  // namespace

std::optional<Packing> pack(const CounterModel& model, const std::vector<Demand>& demands,
                            const std::vector<size_t>& anchors, Effort effort) {
  const std::vector<size_t> events = by_popularity(demands, model.size());
  // No packing can help, so none is tried.
  const auto on_general_counter = [&](size_t event) { return model.needs_general_counter(event); };
  if (std::ranges::count_if(events, on_general_counter) >
      static_cast<ptrdiff_t>(kMostGroups) * model.most_general_counters())
    return std::nullopt;
  std::vector<Demand> singles;
  singles.reserve(events.size());
  for (const size_t event : events) singles.push_back({event});

  std::vector<Members> groups = best_fit(model, singles, {});
  if (effort != Effort::fewest_descriptors && groups.size() <= kMostGroups &&
      simulate_rotation(model, groups).rotates) {
    if (auto packing = pack_for_accuracy(model, demands, events, anchors, std::move(singles), effort))
      return packing;
  }
  return finish(model, std::move(groups), events);
}

}  // namespace pmu
