#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "model/clock.h"
#include "model/health.h"
#include "model/reason.h"
#include "model/subject.h"

namespace pmu {

// Names and values, in the order of publication. Values are raw bytes: whoever prints them escapes them.
using Labels = std::vector<std::pair<std::string, std::string>>;

// A metric's position in the top-down tree or in a CPI stack.
struct TreeNode {
  std::string family;  // Such as pmu_breakdown_ratio or pmu_cgroup_breakdown_cycles_per_instruction.
  int level = 1;
  std::string parent;  // The `name` of the parent node; empty at level 1.
  std::string name;
  // The names of all nodes that this CPU has under the same parent, selected or not, this one too.
  std::vector<std::string> siblings;

  bool is_share() const { return family.ends_with("_ratio"); }
};

enum class SeriesKind : uint8_t {
  gauge,
  total,  // The counter X_total beside a gauge X_per_second. It has no coverage or reason of its own.
  event,  // A counter from `events:`.
};

// One metric on one core type, with a value for each of its places. Several entries can share a `series`.
struct Metric {
  std::string name;    // As the table or the config spells it.
  std::string series;  // The Prometheus family.
  std::string help;
  SeriesKind kind = SeriesKind::gauge;
  Subject subject;
  Labels labels;  // They follow a place's labels: core_type, chip, or event, pmu and unit.

  std::string display_unit;
  double display_factor = 1;  // From the published value to perf's unit.
  int window_power = 0;       // perf's value grows with the window to this power; ours is for one second.
  std::string corrected;      // Why the value differs from perf's on purpose.

  std::optional<TreeNode> node;
  bool only_in_breakdown = false;  // Nobody selected it: it fills up level 1, and has no series of its own.
  std::optional<Unavailable> unavailable;  // Set if it has no value in any window of this plan.

  // The labels of each socket, CPU or cgroup. Never null; empty for an unavailable metric.
  std::shared_ptr<const std::vector<Labels>> places;
  size_t first_value = 0;  // Place i has its value at first_value + i.
};

struct CpuDescription {
  std::string vendor;
  std::string model_name;
  std::string microarchitecture;
};

// What the values of a snapshot mean. Windows share one table until the plan or the set of cgroups changes.
struct SeriesTable {
  CpuDescription cpu;
  std::vector<Metric> metrics;  // In the order of the config.
  size_t value_count = 0;
};

enum class Threshold : uint8_t { unknown, within, exceeded };

// 0 for none, or else one more than an index into a snapshot's `objections`.
using Objection = uint16_t;

struct Value {
  double number = 0;  // Meaningful only where reason is none.
  Reason reason = Reason::none;
  Threshold threshold = Threshold::unknown;
  // Why it is absent. A vendor's share keeps perf's number beside it, and is left out of the breakdown.
  Objection objection = 0;
  double coverage = 1;  // The lowest share of the window for which one of its inputs was counted.
};

// One finished window. It never changes once it is published.
struct Snapshot {
  std::shared_ptr<const SeriesTable> table;
  std::vector<Value> values;
  std::vector<std::string> objections;  // Why readings were not believed: each a cause and a fix.
  double window_seconds = 0;
  double end_timestamp_seconds = 0;      // Wall clock.
  std::chrono::nanoseconds ended_at{0};  // By boot_clock_now.
  double seconds_in_totals = 0;          // The length of all the windows that the totals cover.
  SamplerHealth health;
};

// What the sampler hands to whoever serves it.
struct SamplerStatus {
  std::shared_ptr<const Snapshot> window;  // The last one; null before the first.
  Duration fresh_until{0};                 // By boot_clock_now. After that the window is stale.
  std::string failure;                     // Why nothing is being counted, if an error has stopped it.
  bool refused_job = false;                // The last reload could not be planned, so the old settings stay.

  bool operator==(const SamplerStatus&) const = default;
};

// The value in perf's unit and over this window.
double display_value(const Metric& metric, double number, double window_seconds);

// One for each of the metric's places.
std::span<const Value> values_of(const Snapshot& snapshot, const Metric& metric);

// Whether any place of the metric has a value.
bool has_value(const Snapshot& snapshot, const Metric& metric);

// The value's reason, and what that means here.
Unavailable why_absent(const Snapshot& snapshot, const Value& value);

// Why the metric counts as unavailable on this host, if it does. An undefined ratio in one place, such as an
// idle CPU or cgroup, does not count while another place has a value.
std::optional<Unavailable> unavailability(const Snapshot& snapshot, const Metric& metric);

// Missing metrics are reported by cause, since one absent PMU can cost hundreds.
using Causes = std::map<Unavailable, std::vector<const Metric*>>;

// Files the metric under its cause, if it has one. A total goes unmentioned, beside its rate.
void add_cause(Causes& causes, const Metric& metric, const std::optional<Unavailable>& cause);

Causes causes_of(const Snapshot& snapshot);

}  // namespace pmu
