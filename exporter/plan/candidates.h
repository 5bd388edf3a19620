#pragma once

#include <map>
#include <optional>
#include <vector>

#include "bind/binder.h"
#include "catalog/metric_index.h"
#include "plan/places.h"
#include "plan/planner.h"

namespace pmu {

// A selected metric that is bound to the machine, and has no counters yet.
struct Candidate {
  PlannedMetric planned;
  Subject subject = Subject::host;
  bool is_vendor = false;
  NodeId node = 0;  // In the binder's graph.
  double factor = 1;
  std::optional<NodeId> threshold;
  std::vector<size_t> events;  // Indexes into the binder's events.

  const Pmu* core_type = nullptr;  // If it covers the CPUs of one core type only.
  const Places* places = nullptr;  // For the host.
  std::vector<bool> excluded;      // For each place; empty if none is.

  bool is_available() const { return !planned.metric.unavailable; }
};

std::vector<Definition> define_custom_metrics(const std::vector<CustomMetric>& metrics);

// The contexts in which a metric is tried: on a hybrid CPU, all but the vendor's are tried on each core type.
std::vector<Context> contexts_of(const Definition& metric, const Host& host, Subject subject);

// Works out what a selection means on a machine: which metrics, under which names, at which places.
class CandidateFinder {
 public:
  // All must outlive it, and it must outlive the candidates.
  CandidateFinder(const Selection& selection, const Host& host, const MetricIndex& metric_index,
                  Binder& binder, const PlanOptions& options);

  // In the order of the config.
  std::vector<Candidate> find_all();

  // One for each core type and chip that the metric is published for.
  std::vector<Candidate> instantiate(const Definition& metric, Scope scope, Subject subject);

 private:
  void add_groups(const std::vector<Choice>& choices, const std::vector<CustomMetric>& custom,
                  Subject subject);
  void add_event(const Choice& choice, Subject subject);
  Candidate describe(const Definition& metric, const Binding& binding, const Context& context) const;
  void settle(Candidate& candidate, const Binding& binding, Scope scope);
  void locate(Candidate& candidate, Scope wanted, bool per_core);
  void add_threshold(Candidate& candidate, const Definition& metric, const Context& context);
  std::vector<Scope> scopes_needed(const std::vector<size_t>& events, bool per_core) const;
  std::optional<Unavailable> why_withheld(const std::vector<size_t>& events) const;
  std::vector<int> parameter_values(const std::string& term, bool per_chip) const;

  const Selection& selection_;
  const Host& host_;
  const MetricIndex& metric_index_;
  Binder& binder_;
  const PlanOptions& options_;
  std::map<std::pair<Scope, const Pmu*>, Places> places_;
  std::vector<Candidate> found_;
};

// The value of the core_type label.
std::string core_type_name(const std::string& core_pmu);

}  // namespace pmu
