#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bind/binder.h"
#include "bind/selection.h"
#include "catalog/metric_index.h"

namespace pmu {

// A metric on one core type and chip: what it is published as, and which events it takes.
struct BoundMetric {
  Metric metric;          // It has no places yet.
  std::string chosen_by;  // The config entry that selected it.
  std::optional<Scope> chosen_scope;
  std::string formula;
  std::string vendor_formula;  // What the table has, if we correct it.
  bool is_vendor = false;
  const Definition* definition = nullptr;  // None for an event, or a name that this CPU lacks.

  NodeId node = 0;  // In the binder's graph.
  double factor = 1;
  std::optional<Binding> threshold;
  std::vector<size_t> events;  // Indexes into the binder's events.
  std::vector<std::string> event_names;
  bool per_core = false;           // It is written for both threads of a core.
  const Pmu* core_type = nullptr;  // If it covers the CPUs of one core type only.

  bool is_available() const { return !metric.unavailable; }
};

std::vector<Definition> define_custom_metrics(const std::vector<CustomMetric>& metrics,
                                              const Machine& machine);

// The contexts in which a metric is tried: on a hybrid CPU, all but the vendor's are tried on each core type.
std::vector<Context> contexts_of(const Definition& metric, const Host& host, const Subject& subject);

// Works out what a selection means on a machine: which metrics, under which names.
class SelectionBinder {
 public:
  // All must outlive it.
  SelectionBinder(const Host& host, const MetricIndex& metric_index, Binder& binder);

  // In the order of the config.
  std::vector<BoundMetric> bind(const Selection& selection);

  // One for each core type and chip that the metric is published for.
  std::vector<BoundMetric> instantiate(const Definition& metric, const Subject& subject);

 private:
  void add_groups(const std::vector<Choice>& choices, const std::vector<CustomMetric>& custom,
                  const Subject& subject);
  void add_event(const Choice& choice, const Subject& subject);
  BoundMetric describe(const Definition& metric, const Binding& binding, const Context& context) const;
  std::set<const Pmu*> core_types_of(const Binding& binding) const;
  std::vector<Binding> on_each_core_type(const Definition& metric, const Context& context) const;
  bool mixes_core_types_by_accident(const Definition& metric, const Binding& binding,
                                    const Context& context) const;
  void settle(BoundMetric& bound, const Binding& binding);
  std::vector<int> parameter_values(const std::string& term, bool per_chip) const;

  const Host& host_;
  const MetricIndex& metric_index_;
  Binder& binder_;
  std::vector<BoundMetric> found_;
};

}  // namespace pmu
