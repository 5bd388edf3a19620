#include "plan/candidates.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace pmu {
namespace {

// A driver moves an event to its cpumask's CPU, wherever it was opened.
void mark_unread_places(const BoundEvent& event, const Places& places, const CpuList& excluded,
                        std::vector<bool>& lost) {
  const auto lose_place_of = [&](int cpu) {
    if (places.around(cpu) >= 0) lost[places.around(cpu)] = true;
  };
  for (const Pmu* box : event.boxes) {
    std::ranges::for_each(box->hidden_cpus, lose_place_of);
    for (const int cpu : box->cpus) {
      if (contains(excluded, cpu)) lose_place_of(cpu);
    }
  }
}

Unavailable explain_no_place(const Topology& topology, const CpuList& excluded) {
  std::vector<std::string> causes;
  if (!excluded.empty()) causes.push_back(fmt::format("among exclude_cpus ({})", format_cpu_list(excluded)));
  CpuList hidden;
  for (const Cpu& cpu : topology.hidden) hidden.push_back(cpu.number);
  if (!hidden.empty()) {
    causes.push_back(
        fmt::format("that the list of online CPUs hides ({}), as lxcfs does in a container; point "
                    "--path.sysfs at the host's /sys",
                    format_cpu_list(hidden)));
  }
  if (causes.empty()) return {Reason::no_pmu, "sysfs lists no CPU for it; check --path.sysfs"};
  return {Reason::excluded, "it needs a CPU " + join(causes, ", or one ")};
}

}  // namespace

Candidate Locator::locate(BoundMetric bound) {
  Candidate candidate{std::move(bound)};
  const bool has_places = candidate.metric.subject.fills_cpus;
  if (has_places) candidate.scope = candidate.chosen_scope.value_or(selection_.scope);
  if (has_places && candidate.is_available()) find_places(candidate);
  if (candidate.is_available()) check_if_allowed(candidate);

  if (const std::optional<Binding>& threshold = candidate.threshold) {
    const std::vector<Scope> needed = scopes_needed(binder_.events_of(threshold->node), threshold->per_core);
    if (nearest_scope(host_.topology, candidate.scope, needed) != candidate.scope)
      candidate.threshold.reset();
  }
  return candidate;
}

std::vector<Scope> Locator::scopes_needed(const std::vector<size_t>& events, bool per_core) const {
  std::set<Scope> needed{per_core ? Scope::core : Scope::cpu};
  bool has_core_event = false;
  bool has_uncore_event = false;
  for (const size_t index : events) {
    const BoundEvent& event = binder_.events()[index];
    needed.insert(event.scope);
    has_core_event |= event.role == PmuRole::core;
    has_uncore_event |= event.scope < Scope::core;
  }
  if (has_core_event && has_uncore_event) needed.insert(Scope::socket);
  return {needed.begin(), needed.end()};
}

void Locator::find_places(Candidate& candidate) {
  bool per_core = candidate.per_core;
  const CpuList& excluded = selection_.exclude_cpus;
  const Scope scope =
      nearest_scope(host_.topology, candidate.scope, scopes_needed(candidate.events, per_core));
  const Places& places =
      places_.try_emplace({scope, candidate.core_type}, host_.topology, scope, candidate.core_type, excluded)
          .first->second;
  candidate.scope = scope;
  candidate.places = &places;

  std::vector<bool> lost(places.all().size());
  bool has_shared = false;
  bool has_own = false;
  for (const size_t index : candidate.events) {
    const BoundEvent& event = binder_.events()[index];
    (event.role == PmuRole::shared ? has_shared : has_own) = true;
    per_core |= event.role == PmuRole::core && event.scope == Scope::core;
    if (event.role == PmuRole::shared) mark_unread_places(event, places, excluded, lost);
  }
  for (size_t index = 0; index < lost.size(); ++index) {
    const Place& place = places.all()[index];
    if ((has_shared && has_own && place.has_uncounted_cpu) || (per_core && place.has_split_core))
      lost[index] = true;
  }
  const auto lost_count = std::ranges::count(lost, true);
  if (lost_count == std::ssize(lost)) {
    candidate.metric.unavailable = explain_no_place(host_.topology, excluded);
  } else if (lost_count > 0) {
    candidate.excluded = std::move(lost);
  }
}

void Locator::check_if_allowed(Candidate& candidate) const {
  bool needs_hardware = false;
  const bool is_portable_gauge =
      candidate.metric.kind == SeriesKind::gauge && candidate.definition->origin == Origin::portable;
  for (const size_t index : candidate.events) {
    const BoundEvent& event = binder_.events()[index];
    needs_hardware |= event.role != PmuRole::software;
    // Any one link or memory channel may be unused, but not all of them.
    candidate.plausibility.is_never_zero |= event.role == PmuRole::shared && is_portable_gauge;
    if (event.kind.starts_with("power")) candidate.plausibility.shortest_window_seconds = 1;
  }
  if (options_.paused && needs_hardware) {
    candidate.metric.unavailable = {Reason::paused, std::string(describe(Reason::paused))};
  } else if (selection_.interval <
             std::chrono::duration<double>(candidate.plausibility.shortest_window_seconds)) {
    candidate.metric.unavailable = {
        Reason::limit, "energy readings are a side channel, so they need an interval of at least 1s"};
  }
}

}  // namespace pmu
