#include "sources/negotiator.h"

#include <algorithm>
#include <cerrno>
#include <ranges>
#include <utility>

namespace pmu {
namespace {

// A PMU that takes this many copies of an event has no limit that we need to know.
constexpr size_t kManyCopies = 32;
// Past this many, conflicts are not a few odd pairs, but a sign that the groups are too large.
constexpr size_t kMostConflicts = 48;
// A few are enough for the next plan to draw its lesson.
constexpr int kMostLessonsInRound = 12;
// Without a probe: past this many events that never run alone, all general counters are taken to be held.
constexpr int kMostIdleEvents = 3;

// Counters that follow tasks are tried on our own. On another core type they would rightly never run.
Attachment attachment_of(const CounterSet& set, const Target& target) {
  if (target.cpu >= 0) return {.kind = Attachment::Kind::cpu, .cpu = target.cpu};
  return {.kind = Attachment::Kind::caller, .trial_cpus = set.own_cpus};
}

}  // namespace

// The kernel's own counts always fit, and closing a tracepoint is slow: they are just opened.
bool Negotiator::has_questions(const CounterSet& set, bool is_open) const {
  if (set.role == PmuRole::software || set.targets.empty()) return false;
  return !is_open || (set.probe && !probed_sets_.contains(set.pmu)) ||
         unexplained_starving_.contains(set.pmu);
}

bool Negotiator::review(const CounterSet& set) {
  const KernelFacts before = facts_;
  if (set.probe && !probed_sets_.contains(set.pmu)) count_general_counters(set);
  if (set.shares_unmeasured_box || (probed_sets_.contains(set.pmu) && facts_.pmus[set.pmu].general_counters))
    measure_limited_events(set);
  if (set.clocks) check_boxes(set);
  if (facts_ != before) return true;

  int lessons = 0;
  for (const CounterGroup& group : set.groups) {
    if (review_group(set, group, trial_target(set))) ++lessons;
    // Seeing a stall takes time, and its lesson holds for the other groups.
    if (last_trial_stalled_) break;
    if (lessons >= kMostLessonsInRound && !facts_.pmus[set.pmu].conflicts.empty()) break;
  }
  if (unexplained_starving_.erase(set.pmu) > 0 && lessons == 0) {
    make_smaller(set, set.groups.front().members.size() - 1);
  }
  return facts_ != before;
}

const Target& Negotiator::trial_target(const CounterSet& set) const {
  const auto suspect = suspect_targets_.find(set.pmu);
  if (suspect == suspect_targets_.end()) return set.targets.front();
  const auto same = std::ranges::find(set.targets, suspect->second);
  return same != set.targets.end() ? *same : set.targets.front();
}

void Negotiator::count_general_counters(const CounterSet& set) {
  const std::vector<EventCode> copies(kManyCopies, *set.probe);
  const Attempt attempt{set, copies, copies, attachment_of(set, trial_target(set))};
  const Trial trial = try_group_(copies, attempt.attachment, TrialDepth::opens);
  if (is_shortage(set, trial) || (trial.working == 0 && learn_from_refusal(attempt, *set.probe, trial.error)))
    return;
  if (trial.working == 0 && may_pass(trial.error)) return;
  probed_sets_.insert(set.pmu);
  if (trial.working > 0 && trial.working < kManyCopies)
    facts_.pmus[set.pmu].general_counters = static_cast<int>(trial.working);
}

void Negotiator::measure_limited_events(const CounterSet& set) {
  Attempt limited{.set = set, .attachment = attachment_of(set, trial_target(set))};
  for (const PlannedEvent& event : set.events) {
    if (event.limited_by_table || set.shares_unmeasured_box) limited.codes.push_back(event.code);
  }
  limited.keys = limited.codes;
  learn_usable_counters(limited);
}

void Negotiator::check_boxes(const CounterSet& set) {
  if (!boxes_are_mixed_up(*set.clocks, attachment_of(set, trial_target(set)), open_group_)) return;
  for (const PlannedEvent& event : set.events) facts_.refusals[{set.pmu, event.code}] = kBoxesMixedUp;
}

// A lack of memory or descriptors says nothing about what fits the PMU.
bool Negotiator::is_shortage(const CounterSet& set, const Trial& trial) {
  if (reason_of_error(trial.error) != Reason::limit) return false;
  disturbed_sets_.insert(set.pmu);
  return true;
}

bool Negotiator::review_group(const CounterSet& set, const CounterGroup& group, const Target& target) {
  Attempt attempt{.set = set, .codes = set.codes(group, target), .attachment = attachment_of(set, target)};
  for (const size_t member : group.members) attempt.keys.push_back(set.events[member].code);
  if (set.role == PmuRole::software) attempt.depth = TrialDepth::opens;
  const Trial trial = try_group_(attempt.codes, attempt.attachment, attempt.depth);
  last_trial_stalled_ = trial.working < attempt.codes.size() && trial.error == 0;
  if (trial.working == attempt.codes.size()) return false;

  const KernelFacts before = facts_;
  if (last_trial_stalled_) {
    learn_from_stall(attempt, trial.working);
  } else if (is_shortage(set, trial)) {
    facts_.refusals[{set.pmu, attempt.keys[trial.working]}] = trial.error;
  } else if (!learn_lone_refusals(attempt, trial.working) && trial.working > 0 &&
             !learn_usable_counters(attempt)) {
    learn_conflict(attempt, trial.working);
  }
  return facts_ != before;
}

// Whether the refusal is about how all events are opened, rather than about this one.
bool Negotiator::learn_from_refusal(const Attempt& attempt, const EventCode& code, int error) {
  const auto opens = [&](const EventCode& changed) {
    return changed != code && try_group_({&changed, 1}, attempt.attachment, TrialDepth::opens).working == 1;
  };
  EventCode changed = code;
  if (error == EACCES && attempt.attachment.kind == Attachment::Kind::caller && !facts_.user_mode_only) {
    changed.exclude_kernel = true;
    changed.exclude_hypervisor = true;
    facts_.user_mode_only = opens(changed);
    return facts_.user_mode_only;
  }
  if ((error == EOPNOTSUPP || error == EINVAL || error == EBUSY) && attempt.set.role == PmuRole::core) {
    changed.exclude_guest = true;
    if (!opens(changed)) return false;
    facts_.must_exclude_guest = true;
    return true;
  }
  return false;
}

// Some events only open behind their group's leader.
Trial Negotiator::try_alone(const Attempt& attempt, size_t member, size_t copies, TrialDepth depth) const {
  std::vector<EventCode> codes(copies, attempt.codes[member]);
  const Trial alone = try_group_(codes, attempt.attachment, depth);
  if (alone.working > 0 || alone.error != EINVAL || member == 0) return alone;
  codes.insert(codes.begin(), attempt.codes.front());
  const Trial led = try_group_(codes, attempt.attachment, depth);
  return led.working > 0 ? Trial{led.working - 1, led.error} : alone;
}

bool Negotiator::learn_lone_refusals(const Attempt& attempt, size_t first) {
  bool found = false;
  for (size_t member = first; member < attempt.codes.size(); ++member) {
    const Trial trial = try_alone(attempt, member, 1, TrialDepth::opens);
    if (trial.working > 0) continue;
    if (learn_from_refusal(attempt, attempt.codes[member], trial.error)) return true;
    facts_.refusals[{attempt.set.pmu, attempt.keys[member]}] = trial.error;
    found = true;
  }
  return found;
}

void Negotiator::learn_from_stall(const Attempt& attempt, size_t working) {
  const CounterSet& set = attempt.set;
  disturbed_sets_.insert(set.pmu);
  if (set.probe && learn_held_counters(attempt)) return;
  if (working > 0 && try_alone(attempt, working, 1, TrialDepth::runs).working > 0) {
    make_smaller(set, working);
    return;
  }
  facts_.refusals[{set.pmu, attempt.keys[working]}] = kNeverRuns;
  for (const PlannedEvent& event : set.events) {
    if (event.leader && set.events[*event.leader].code == attempt.keys[working])
      facts_.refusals[{set.pmu, event.code}] = kNeverRuns;
  }
  if (set.probe) return;
  const auto idle = std::ranges::count_if(facts_.refusals, [&](const auto& refusal) {
    return refusal.first.pmu == set.pmu && refusal.second == kNeverRuns;
  });
  if (idle >= kMostIdleEvents && set.general_counters > 0)
    facts_.pmus[set.pmu].held_counters = set.general_counters;
}

// Tries the counters that the plan takes to be free. A fixed one is, if its event runs beside the general
// ones.
bool Negotiator::learn_held_counters(const Attempt& attempt) {
  const CounterSet& set = attempt.set;
  PmuFacts& pmu = facts_.pmus[set.pmu];
  std::vector<EventCode> codes(set.unheld_counters, *set.probe);
  const Trial general = try_group_(codes, attempt.attachment, TrialDepth::runs);
  if (general.error != 0) return false;
  size_t usable = general.working;
  // A task's groups rotate in step with the CPU's. One that fits only beside some of those may never meet
  // them.
  const bool follows_task = attempt.attachment.kind == Attachment::Kind::caller;
  const TrialDepth depth = follows_task ? TrialDepth::never_waits : TrialDepth::runs;
  if (follows_task && usable > 1)
    usable =
        std::max(try_group_(std::span(codes).first(usable), attempt.attachment, depth).working, size_t{1});
  const PmuFacts before = pmu;
  pmu.held_counters += set.unheld_counters - static_cast<int>(usable);

  codes.resize(usable + 1);
  uint64_t tried = 0;
  for (const PlannedEvent& event : set.events) {
    if ((event.fixed_counter & ~tried) == 0) continue;
    tried |= event.fixed_counter;
    codes.back() = event.code;
    const Trial trial = try_group_(codes, attempt.attachment, depth);
    if (trial.error == 0 && trial.working < codes.size()) pmu.held_fixed_counters |= event.fixed_counter;
  }
  return pmu != before;
}

void Negotiator::make_smaller(const CounterSet& set, size_t working) {
  PmuFacts& pmu = facts_.pmus[set.pmu];
  if (set.general_counters > 0) {
    pmu.held_counters += 1;
    return;
  }
  const int smaller = std::min(static_cast<int>(working), pmu.general_counters.value_or(kManyCopies) - 1);
  pmu.general_counters = std::max(smaller, 1);
}

// As many copies of an event fit in a group as there are counters that it can use.
bool Negotiator::learn_usable_counters(const Attempt& attempt) {
  PmuFacts& pmu = facts_.pmus[attempt.set.pmu];
  bool found = false;
  int most_usable = 0;
  for (size_t member = 0; member < attempt.codes.size(); ++member) {
    if (!measured_events_.emplace(attempt.set.pmu, attempt.keys[member]).second) continue;
    const Trial trial = try_alone(attempt, member, kManyCopies, TrialDepth::opens);
    const size_t usable_counters = trial.working;
    if (is_shortage(attempt.set, trial) || usable_counters == 0 || usable_counters == kManyCopies) continue;
    pmu.usable_counters[attempt.keys[member]] = static_cast<int>(usable_counters);
    most_usable = std::max(most_usable, static_cast<int>(usable_counters));
    found = true;
  }
  if (found && attempt.set.role == PmuRole::core && attempt.set.general_counters == 0 &&
      !pmu.general_counters)
    pmu.general_counters = most_usable;
  return found;
}

// Drops each member in turn that the refusal does not depend on.
void Negotiator::learn_conflict(const Attempt& attempt, size_t working) {
  PmuFacts& pmu = facts_.pmus[attempt.set.pmu];
  if (pmu.conflicts.size() >= kMostConflicts) {
    pmu.conflicts.clear();
    make_smaller(attempt.set, working);
    return;
  }
  const auto refused_end = static_cast<ptrdiff_t>(working) + 1;
  std::vector<EventCode> codes(attempt.codes.begin(), attempt.codes.begin() + refused_end);
  std::vector<EventCode> keys(attempt.keys.begin(), attempt.keys.begin() + refused_end);
  for (ptrdiff_t member = refused_end - 2; member >= 0 && codes.size() > 2; --member) {
    std::vector<EventCode> fewer = codes;
    fewer.erase(fewer.begin() + member);
    // Without its leader a member can be refused for another cause.
    if (member == 0 && try_group_({&fewer.back(), 1}, attempt.attachment, TrialDepth::opens).working == 0)
      break;
    if (try_group_(fewer, attempt.attachment, TrialDepth::opens).working != fewer.size() - 1) continue;
    codes = std::move(fewer);
    keys.erase(keys.begin() + member);
  }
  if (std::ranges::count(pmu.conflicts, keys) == 0) pmu.conflicts.push_back(std::move(keys));
}

void Negotiator::note_starving(const CounterSet& set, const Target& target) {
  suspect_targets_[set.pmu] = target;
  unexplained_starving_.insert(set.pmu);
  disturbed_sets_.insert(set.pmu);
}

bool Negotiator::has_passing_facts() const {
  return !disturbed_sets_.empty() || std::ranges::any_of(facts_.refusals | std::views::values, may_pass);
}

// The suspect targets stay: that is where a larger plan would fail again.
void Negotiator::forget_passing_facts() {
  std::erase_if(facts_.refusals, [](const auto& refusal) { return may_pass(refusal.second); });
  for (const std::string& set : std::exchange(disturbed_sets_, {})) {
    facts_.pmus.erase(set);
    probed_sets_.erase(set);
    std::erase_if(measured_events_, [&](const auto& measured) { return measured.first == set; });
  }
}

void Negotiator::forget_everything() {
  facts_ = {};
  measured_events_.clear();
  probed_sets_.clear();
  disturbed_sets_.clear();
}

}  // namespace pmu
