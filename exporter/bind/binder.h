#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bind/event_resolver.h"
#include "catalog/metric_index.h"
#include "formula/graph.h"
#include "model/subject.h"

namespace pmu {

// An input of the binder's graph.
struct Leaf {
  enum class Kind : uint8_t { event, boxes_of_event, cpus_of_event, duration, cpus, cores, dies, sockets };

  Kind kind = Kind::event;
  size_t event = 0;  // Index into the binder's events.
  // Formulas expect a whole core's count from each of two threads. Where one is offline, the other stands in.
  bool for_two_threads = false;

  auto operator<=>(const Leaf&) const = default;
};

// Which variant of a formula is wanted.
struct Context {
  Subject subject;
  std::string core_pmu;  // Empty for all core types.
  int parameter = -1;    // What a ? in an event stands for.

  auto operator<=>(const Context&) const = default;
};

// A formula on this machine.
struct Binding {
  NodeId node = 0;
  std::optional<Unavailable> failure;
  const Formula* formula = nullptr;

  // What came up on the way, also in the metrics that it refers to.
  std::vector<std::string> corrections;
  bool per_core = false;               // It is written for both threads of a core.
  std::optional<Unavailable> lacking;  // Absent hardware that a condition of the vendor's asked about.
  int depth = 0;                       // Of its references.
  bool has_core_event = false;         // Found or not.
  bool sums_core_types = false;
  std::string only_core_type;  // It has a bare name that only this core PMU knows.
  std::string parameter;       // The term that has a ?, while the context gives no value for it.
};

// Something in the user's own formula that may be a mistake.
struct PossibleMistake {
  enum class Kind : uint8_t { mistake, unknown_metric, unknown_name };

  const Definition* metric = nullptr;
  Kind kind = Kind::mistake;
  std::string text;  // The message, or the name.
};

// Turns formulas into one graph over the events of a machine, folding what is known at set-up.
class Binder {
 public:
  // All three must outlive it.
  Binder(const Machine& machine, const MetricIndex& metric_index, const KernelFacts& facts);

  Binding bind_metric(const Definition& metric, const Context& context);
  // What cannot be counted is undefined in it, rather than a failure.
  std::optional<Binding> bind_threshold(const Definition& metric, const Context& context);
  // One part of a resolved event.
  Binding bind_event(const BoundEvent& event, const Subject& subject);
  NodeId times_duration(NodeId node);

  const EventResolver& resolver() const { return resolver_; }
  const Graph& graph() const { return graph_; }
  const Leaf& leaf(NodeId input) const { return leaves_[graph_[input].operands[0]]; }
  const std::vector<BoundEvent>& events() const { return events_; }
  // Sorted indexes into events().
  std::vector<size_t> events_of(NodeId node) const;
  const std::vector<PossibleMistake>& possible_mistakes() const { return possible_mistakes_; }

 private:
  static constexpr std::string_view kTscEvent = "msr/tsc/";

  // One formula that is being bound. A failure does not stop it, so that every mistake in it is found.
  struct Frame {
    const Definition& metric;
    const Context& context;
    Binding binding;
  };

  Binding bind_definition(const Definition& metric, const Context& context);
  Binding bind_one_formula(const Definition& metric, const Formula& formula, const Context& context);
  NodeId bind_symbol(const Symbol& symbol, Frame& frame);
  NodeId bind_name(const std::string& name, Frame& frame);
  NodeId bind_reference(const Definition& other, Frame& frame);
  NodeId bind_events(const std::string& name, Frame& frame);
  NodeId bind_literal(const std::string& name, Frame& frame);
  NodeId bind_place_literal(Leaf::Kind kind, Scope counted, const Frame& frame);
  NodeId bind_tsc_frequency(Frame& frame);
  NodeId bind_has_event(const std::string& name, Frame& frame);
  NodeId bind_source_count(const std::string& name, Frame& frame);
  NodeId bind_aggregated_cpus(const std::string& name, Frame& frame);
  Resolution resolve(const std::string& name, Frame& frame);
  std::optional<int> refusal_of(const BoundEvent& event);
  NodeId fail(Frame& frame, Unavailable why);
  NodeId fail_by_mistake(Frame& frame, std::string message);
  NodeId input(const Leaf& leaf);
  size_t index_of(const BoundEvent& event);
  bool has_smt(const Context& context) const;
  const Pmu* core_pmu_of(const Context& context) const;

  const Machine& machine_;
  const MetricIndex& metric_index_;
  const KernelFacts& facts_;
  EventResolver resolver_;
  Graph graph_;
  std::vector<Leaf> leaves_;
  std::map<Leaf, size_t> leaf_numbers_;
  std::vector<BoundEvent> events_;
  std::map<EventKey, size_t> event_numbers_;
  std::map<std::pair<std::string, std::string>, Resolution> resolutions_;
  std::map<std::pair<const Definition*, Context>, Binding> bindings_;
  std::map<std::string, PmuRules> core_rules_;
  std::vector<const Definition*> chain_;  // The references being followed.
  std::vector<PossibleMistake> possible_mistakes_;
};

// The term before "=?" in an event's text, if there is one.
std::optional<std::string> parameter_of(const std::string& event);
std::string with_parameter(std::string event, int value);

// An unknown name that passed check_selection belongs to other CPUs, unless it looks like one from sysfs.
Unavailable absence_for_user(const std::string& name, const Resolution& resolution);

}  // namespace pmu
