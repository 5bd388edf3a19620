#include "evaluate/credibility.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "base/text.h"

namespace pmu {
namespace {

// What estimates and 8-bit shares may be off by, as a share of the whole. perf's own tests allow as much.
constexpr double kLeeway = 0.05;

constexpr const char* kOutOfRange =
    "a value is far outside its possible range: the counters or the vendor's formula do not hold for this "
    "load; if its coverage is low, select less or lengthen the interval";

Objection object(Snapshot& snapshot, std::string_view text) {
  auto known = std::ranges::find(snapshot.objections, text);
  if (known == snapshot.objections.end()) known = snapshot.objections.emplace(known, text);
  return static_cast<Objection>(known - snapshot.objections.begin() + 1);
}

// An event's count and its groups' running time, in one row.
struct Tally {
  double count = 0;
  double running_seconds = 0;
};

Tally tally(const CounterSet& set, size_t event, const ReadingTable& table, size_t row) {
  Tally sum;
  for (size_t group = 0; group < set.groups.size(); ++group) {
    const std::vector<size_t>& members = set.groups[group].members;
    const auto member = std::ranges::find(members, event);
    if (member == members.end() || !table.groups_of(row)[group].valid) continue;
    sum.count += static_cast<double>(table.counts_of(row, group)[member - members.begin()]);
    sum.running_seconds += static_cast<double>(table.groups_of(row)[group].running_ns) / 1e9;
  }
  return sum;
}

// Reading a counter is work too, so on a host such an event moves even while all else is idle.
bool stands_still(const CounterSet& set, size_t event, const ReadingTable& table) {
  bool has_run = false;
  for (size_t row = 0; row < table.rows(); ++row) {
    const Tally sum = tally(set, event, table, row);
    if (sum.count > 0) return false;
    has_run |= sum.running_seconds > 0;
  }
  return has_run;
}

bool never_ran(std::span<const GroupReading> row) {
  return std::ranges::all_of(row, [](const GroupReading& group) { return group.running_ns == 0; });
}

// Whether the moments in which our groups ran stand for the others, as they do beside a tool that takes
// turns.
bool saw_a_fair_sample(double kept_off, const CpuWitness& witness, std::optional<Tally> cycles) {
  if (cycles && cycles->running_seconds > 0 && witness.cycles_per_second > 0) {
    if (std::abs(cycles->count / cycles->running_seconds / *witness.cycles_per_second - 1) <= kLeeway)
      return true;
  }
  if (!witness.busy_share) return false;
  const double busy = *witness.busy_share;
  // The kernel accounts idle time in hundredths of a second.
  const bool was_also_taken_when_idle = kept_off > busy + 0.01 + 0.02 / witness.seconds;
  const double least_busy_share_seen = (busy - kept_off) / (1 - kept_off);
  return was_also_taken_when_idle || (busy > 0 && least_busy_share_seen >= (1 - kLeeway) * busy);
}

// The kernel takes the counters off a task that gains privileges by an exec (begin_new_exec). The margins are
// for a task's start before its exec and for its exit, which are accounted but never counted.
bool lost_a_task(const TaskWitness& witness) {
  const auto& [accounted, user_seconds, counted] = witness;
  const bool missed_most = accounted.cpu_seconds > 2 * counted.cpu_seconds + 0.002 &&
                           accounted.page_faults > 2 * counted.page_faults + 200;
  return counted.page_faults == 0 || missed_most || user_seconds > 1.1 * counted.cpu_seconds + 0.03;
}

std::span<Value> values_at(Snapshot& snapshot, size_t metric_index) {
  const Metric& metric = snapshot.table->metrics[metric_index];
  return std::span(snapshot.values).subspan(metric.first_value, metric.places->size());
}

void disbelieve(Value& value, const Plausibility& plausibility, Objection objection) {
  value.objection = objection;
  if (!plausibility.keeps_its_number) value.reason = Reason::unreliable;
}

void check_values(std::span<Value> values, const Plausibility& plausibility, Snapshot& snapshot) {
  const auto is_zero = [](const Value& value) { return value.reason != Reason::none || value.number == 0; };
  const bool stands_still = plausibility.is_never_zero && std::ranges::all_of(values, is_zero);
  for (Value& value : values) {
    if (value.reason != Reason::none) continue;
    // A window is a little short after one whose end the sampler woke late for.
    if (value.coverage * snapshot.window_seconds < 0.9 * plausibility.shortest_window_seconds) {
      value.reason = Reason::limit;
      value.objection =
          object(snapshot, "energy readings are a side channel, so they need a window of at least 1s");
    } else if (stands_still) {
      disbelieve(value, plausibility,
                 object(snapshot,
                        "all of its uncore counters stay at 0: the firmware or a hypervisor withholds them; "
                        "look for a setting that locks or hides the PMU"));
    } else if (plausibility.highest) {
      const double clamped = std::clamp(value.number, 0.0, *plausibility.highest);
      if (std::abs(value.number - clamped) > kLeeway * *plausibility.highest) {
        disbelieve(value, plausibility, object(snapshot, kOutOfRange));
      } else if (!plausibility.keeps_its_number) {
        value.number = clamped;
      }
    }
  }
}

}  // namespace

Credibility::Credibility(const Plan& plan) : plan_(plan), verdicts_(plan.sets.size()) {
  for (const CounterSet& set : plan.sets) {
    std::vector<size_t>& moving = events_that_work_moves_.emplace_back();
    for (size_t event = 0; event < set.events.size(); ++event) {
      if (set.events[event].moves_with_work) moving.push_back(event);
    }
  }
  std::map<std::tuple<Subject, bool, Labels, Scope>, std::vector<size_t>> levels;
  for (size_t index = 0; index < plan.metrics.size(); ++index) {
    const PlannedMetric& planned = plan.metrics[index];
    const Plausibility& limits = planned.plausibility;
    if (limits.highest || limits.is_never_zero || limits.shortest_window_seconds > 0)
      limited_metrics_.push_back(index);
    if (limits.first_level_size == 0) continue;
    auto& level =
        levels[{planned.metric.subject, limits.keeps_its_number, planned.metric.labels, planned.scope}];
    level.push_back(index);
    if (level.size() == limits.first_level_size) first_levels_.push_back(level);
  }
}

void Credibility::judge_counts(const SourceReadings& source, Snapshot& snapshot) {
  Objection to_all = 0;
  if (source.task_witness && lost_a_task(*source.task_witness)) {
    to_all = object(snapshot,
                    "the command ran a set-user-id or otherwise privileged program, which the kernel does "
                    "not let its caller count; run pmu-exporter as that program's user");
  }
  for (size_t set = 0; set < plan_.sets.size(); ++set) {
    Verdicts& verdicts = verdicts_[set];
    verdicts.events.assign(plan_.sets[set].events.size(), to_all);
    verdicts.targets.assign(plan_.sets[set].targets.size(), 0);
    verdicts.any_target = 0;
    const auto table = std::ranges::find(source.tables, plan_.sets[set].pmu, &ReadingTable::set);
    if (table == source.tables.end() || to_all != 0) continue;
    find_still_events(set, **table, snapshot);
    check_parts(set, **table, snapshot);
    if (plan_.sets[set].role == PmuRole::core && source.subject.fills_cpus)
      find_missed_work(set, **table, source, snapshot);
  }
}

Objection Credibility::to_row(const SourceReadings& source, size_t set, size_t row) const {
  // Their times run only while their tasks do, so their turns are a sample of the work.
  if (source.has_own_counters) return 0;
  // A named row has a part from every target.
  return source.subject.has_named_rows() ? verdicts_[set].any_target : verdicts_[set].targets[row];
}

// KVM opens an event that its filter forbids, runs it, and never counts it (reprogram_counter).
void Credibility::find_still_events(size_t set, const ReadingTable& table, Snapshot& snapshot) {
  const std::vector<PlannedEvent>& events = plan_.sets[set].events;
  std::vector<size_t> still;
  std::vector<std::string> names;
  for (const size_t event : events_that_work_moves_[set]) {
    if (!stands_still(plan_.sets[set], event, table)) continue;
    still.push_back(event);
    names.push_back(events[event].name);
  }
  for (const size_t event : still) {
    verdicts_[set].events[event] = object(
        snapshot, fmt::format("{} stayed at 0, though any work moves {}: a hypervisor or the firmware "
                              "filters events, or the work was too brief; in a virtual machine, allow them "
                              "in the host's PMU event filter, or use an instance type with a whole PMU",
                              name_some(names), names.size() == 1 ? "it" : "them"));
  }
}

void Credibility::check_parts(size_t set_index, const ReadingTable& table, Snapshot& snapshot) {
  const CounterSet& set = plan_.sets[set_index];
  const std::vector<size_t>& parts = set.parts_of_leader;
  double whole = 0;
  double sum = 0;
  for (size_t group = 0; group < set.groups.size() && !parts.empty(); ++group) {
    const std::vector<size_t>& members = set.groups[group].members;
    const auto is_member = [&](size_t event) { return std::ranges::count(members, event) > 0; };
    if (!std::ranges::all_of(parts, is_member)) continue;
    for (size_t row = 0; row < table.rows(); ++row) {
      const std::span<const uint64_t> counts = table.counts_of(row, group);
      whole += static_cast<double>(counts.front());
      for (const size_t part : parts)
        sum += static_cast<double>(counts[std::ranges::find(members, part) - members.begin()]);
    }
  }
  if (std::abs(sum - whole) <= kLeeway * whole) return;
  for (const size_t part : parts) {
    Objection& objection = verdicts_[set_index].events[part];
    if (objection != 0) continue;
    objection = object(snapshot,
                       "the top-down events do not add up to the slots: a hypervisor or the firmware does "
                       "not pass on the CPU's top-down register; look for an update of either");
  }
}

// A tool that is pinned to tasks, as KVM is for a guest's counters, takes the PMU just while they run. Our
// groups then miss the busy moments, and so do the anchors.
void Credibility::find_missed_work(size_t set_index, const ReadingTable& table, const SourceReadings& source,
                                   Snapshot& snapshot) {
  const CounterSet& set = plan_.sets[set_index];
  for (size_t row = 0; row < table.rows(); ++row) {
    const double kept_off = set.share_kept_off(table.groups_of(row));
    if (kept_off <= kNegligibleShareKeptOff || never_ran(table.groups_of(row))) continue;
    const auto witness = source.cpu_witnesses.find(set.targets[row].cpu);
    const bool has_witness =
        witness != source.cpu_witnesses.end() && witness->second.seconds >= (1 - kLeeway) * table.seconds;
    const auto cycles = set.cycles ? std::optional(tally(set, *set.cycles, table, row)) : std::nullopt;
    if (has_witness && saw_a_fair_sample(kept_off, witness->second, cycles)) continue;
    verdicts_[set_index].targets[row] = verdicts_[set_index].any_target =
        object(snapshot,
               "another tool, a guest or cgroups in kernel mode took the PMU for a part of the window, and "
               "nothing shows that the rest stands for it; leave them more room with spare_counters, turn "
               "the guests' PMU off, or grant CAP_BPF for the cgroups");
  }
}

void Credibility::judge_values(const Readings& readings, Snapshot& snapshot) const {
  for (const size_t index : limited_metrics_)
    check_values(values_at(snapshot, index), plan_.metrics[index].plausibility, snapshot);
  for (const std::vector<size_t>& level : first_levels_) check_first_level(level, snapshot);
  for (size_t index = 0; index < plan_.metrics.size() && readings.misses_a_cpu; ++index) {
    const PlannedMetric& planned = plan_.metrics[index];
    if (planned.scope == Scope::cpu || planned.metric.kind != SeriesKind::gauge) continue;
    const Objection objection = object(
        snapshot, "a CPU came online during the window, so a sum lacks its part; it is counted from now on");
    std::ranges::fill(values_at(snapshot, index),
                      Value{.reason = Reason::unreliable, .objection = objection});
  }
}

// One share that is out of range casts doubt on the others, which have the same inputs.
void Credibility::check_first_level(const std::vector<size_t>& metrics, Snapshot& snapshot) const {
  for (size_t place = 0; place < values_at(snapshot, metrics.front()).size(); ++place) {
    double sum = 0;
    bool is_in_range = true;
    for (const size_t metric : metrics) {
      const Value& value = values_at(snapshot, metric)[place];
      sum += value.reason == Reason::none ? value.number : NAN;
      is_in_range &= value.objection == 0 || snapshot.objections[value.objection - 1] != kOutOfRange;
    }
    if (is_in_range && !(std::abs(sum - 1) > 2 * kLeeway)) continue;
    for (const size_t metric : metrics) {
      Value& value = values_at(snapshot, metric)[place];
      if (value.reason != Reason::none || value.objection != 0) continue;
      disbelieve(value, plan_.metrics[metric].plausibility,
                 object(snapshot,
                        "the first top-down level does not add up to 1: one of its counters is wrong; if the "
                        "coverage is low, select less or lengthen the interval"));
    }
  }
}

}  // namespace pmu
