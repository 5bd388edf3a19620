#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "formula/graph.h"
#include "host/pmu.h"
#include "host/topology.h"
#include "model/event.h"
#include "model/readings.h"
#include "model/snapshot.h"
#include "model/subject.h"

namespace pmu {

struct PlannedEvent {
  EventCode code;  // With the type of the set's first box.
  std::string name;
  bool always_moves = false;  // A clock or the like: if it stops while it runs, the counter is broken.
  bool moves_with_work = false;
  std::optional<size_t> own_anchor;  // One of the set's anchors that counts nearly the same.
  bool limited_by_table = false;     // To some counters. The kernel, which assigns them, may allow more.
  std::optional<size_t> leader;      // Without which it does not run.
  uint64_t fixed_counter = 0;        // The one that the plan takes to be free for it, as a CounterMask.
  std::set<Subject> needed_by;

  // A source of named rows pays for each event in each row, so it reads only those that its metrics need.
  bool is_read_for(const Subject& subject) const {
    return !subject.has_named_rows() || needed_by.contains(subject);
  }
};

// A CPU, or an uncore box with the CPU that it is read on. Counters that follow tasks have no CPU.
struct Target {
  std::string box;
  uint32_t type = 0;
  int cpu = -1;
  bool is_lone_thread = false;  // No other thread of its core is online.

  bool operator==(const Target&) const = default;
};

struct CounterGroup {
  std::vector<size_t> members;  // Indexes into the set's events, the leader first.
  double share = 1;             // The part of the time that it is expected to run.
};

// An event that always counts, on the first box of a kind and on another.
struct ClockPair {
  EventCode first;
  EventCode other;
};

// Less than this is a trial of ours, or a rival too brief to bend a window.
inline constexpr double kNegligibleShareKeptOff = 0.01;

// The groups of one kind of PMU. Each is opened on every target, in this order, in which the kernel then
// rotates them.
struct CounterSet {
  std::string pmu;
  PmuRole role = PmuRole::core;
  std::vector<PlannedEvent> events;
  std::vector<CounterGroup> groups;
  std::vector<Target> targets;
  std::vector<size_t> anchors;          // Events in every group, by which the others are scaled.
  std::optional<size_t> cycles;         // The event that counts all of a CPU's.
  std::vector<size_t> parts_of_leader;  // Events that add up to their group's leader.
  bool rotates = false;
  int rotation_interval_ms = 4;
  int general_counters = 0;  // Of a core PMU.
  int free_counters = 0;     // The fewest general counters left to other tools.
  int unheld_counters = 0;   // The general counters that the plan takes to be nobody else's.
  // On a CPU with several core types, those of this one that are not excluded.
  std::optional<CpuList> own_cpus;
  // An event whose copies can count the general counters.
  std::optional<EventCode> probe;
  // It shares a box with another set, and nothing tells yet how many counters they have between them.
  bool shares_unmeasured_box = false;
  std::optional<ClockPair> clocks;  // If the driver is known to have mixed up such boxes.

  // The group as it is opened on one target.
  std::vector<EventCode> codes(const CounterGroup& group, const Target& target) const;
  size_t descriptors() const;
  // The share of a row's time in which others kept our groups off the PMU.
  double share_kept_off(std::span<const GroupReading> row) const;
  // Whether both open the same groups on the same targets.
  bool counts_like(const CounterSet& other) const;
};

// One event's count, from its copies in the given groups.
struct Estimate {
  size_t set = 0;
  size_t event = 0;
  std::vector<size_t> groups;
  std::optional<size_t> anchor;  // The one to scale it by, in place of all.
  bool is_anchored = true;       // Otherwise it is scaled by time alone.
  bool doubles_lone_threads = false;

  auto operator<=>(const Estimate&) const = default;
};

struct BatchInput {
  std::optional<Estimate> estimate;
  bool is_duration = false;
  std::vector<double> by_place;  // Otherwise: a literal that follows the scope, such as #num_cores.
};

struct BatchOutput {
  size_t metric = 0;  // Index into the plan's metrics.
  NodeId value = 0;
  double factor = 1;  // From the formula's result to base units.
  std::optional<NodeId> threshold;
  std::vector<size_t> inputs;  // The estimates that the value depends on.
  std::vector<bool> excluded;  // For each place; empty if none is.
};

// The metrics that share a subject, a scope and a core type, compiled into one graph.
struct MetricBatch {
  Subject subject;
  // Its outputs are added to counters, so its inputs are the window's counts, not rates.
  bool accumulates = false;
  std::shared_ptr<const std::vector<Labels>> places;  // Named rows come with the readings.
  std::vector<std::vector<int>> place_of_target;      // By set and target; -1 for none.
  Graph graph;
  std::vector<BatchInput> inputs;
  std::vector<BatchOutput> outputs;
};

struct GroupRef {
  size_t set = 0;
  size_t group = 0;

  auto operator<=>(const GroupRef&) const = default;
};

// What must hold of a metric's values.
struct Plausibility {
  std::optional<double> highest;  // Then the lowest is 0.
  bool keeps_its_number = false;  // A vendor's series has perf's value, even where it is out of range.
  bool is_never_zero = false;     // At all places at once.
  size_t first_level_size = 0;    // It is one of so many shares that add up to 1.
  double shortest_window_seconds = 0;
};

struct PlannedMetric {
  Metric metric;  // first_value is not set yet.
  Plausibility plausibility;

  // The rest is for `explain`.
  std::string chosen_by;  // The config entry that selected it.
  std::string formula;
  std::string vendor_formula;  // What the table has, if we correct it.
  Scope scope = Scope::system;
  std::vector<std::string> events;
  std::vector<GroupRef> groups;
  double expected_coverage = 1;

  std::string_view scope_name() const {
    return metric.subject.has_named_rows() ? metric.subject.row_name : to_string(scope);
  }
};

// For a rotating set: how many of its groups would go with one entry of the config.
struct Saving {
  std::string choice;
  size_t set = 0;
  size_t events_only_it_needs = 0;
  size_t groups_without_it = 0;
};

struct Plan {
  CpuDescription cpu;
  std::vector<CounterSet> sets;
  std::vector<PlannedMetric> metrics;
  std::vector<MetricBatch> batches;
  std::vector<Saving> savings;  // The largest first.
  int spare_counters = 0;

  size_t descriptors() const;
};

// An empty table with the row sizes of a set.
ReadingTable make_reading_table(const CounterSet& set);

}  // namespace pmu
