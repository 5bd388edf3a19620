#include "bind/binder.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <cerrno>
#include <limits>

#include "base/input_error.h"
#include "base/text.h"
#include "catalog/mapfile.h"
#include "host/open_error.h"

namespace pmu {

namespace {

// What an error means for this kind of event in particular.
std::optional<std::string> explain_own_error(const BoundEvent& event, int error) {
  if (error == kBoxesMixedUp)
    return fmt::format("this kernel's driver gives every {0} box the counters of {0}_0; update the kernel",
                       event.kind);
  if (event.key.code.type != PERF_TYPE_BREAKPOINT) return std::nullopt;
  const bool is_in_kernel = static_cast<int64_t>(event.key.code.config[1]) < 0;
  if (error == ENOSPC) return fmt::format("the CPU has no debug register left for {}", event.name);
  if (error == EPERM && is_in_kernel)
    return "a breakpoint in the kernel needs CAP_SYS_ADMIN, which the exporter lacks or has dropped";
  if (error != EINVAL) return std::nullopt;
  return fmt::format(
      "the kernel refuses {}: the address must be a multiple of the length and open to "
      "breakpoints, and x86 cannot watch reads alone",
      event.name);
}

bool has_one_socket(const Topology& topology) {
  const auto is_in_first = [&](const Cpu& cpu) { return cpu.socket == topology.cpus.front().socket; };
  return topology.count(Scope::socket) < 2 &&
         (topology.cpus.empty() || std::ranges::all_of(topology.hidden, is_in_first));
}

std::optional<Unavailable> why_host_only(const BoundEvent& event) {
  const bool is_tsc = event.kind == "msr" && event.key.code.config[0] == 0;
  if (event.role != PmuRole::shared && event.scope == Scope::cpu && !is_tsc) return std::nullopt;
  const char* owner = is_tsc                          ? "the whole machine's time"
                      : event.role == PmuRole::shared ? "hardware that CPUs share"
                                                      : "both threads of a core";
  return Unavailable{Reason::host_only, fmt::format("{} counts for {}", event.name, owner)};
}

void add_once(std::vector<std::string>& texts, const std::string& text) {
  if (std::ranges::count(texts, text) == 0) texts.push_back(text);
}

}  // namespace

std::optional<std::string> parameter_of(const std::string& event) {
  const size_t end = event.find("=?");
  if (end == std::string::npos) return std::nullopt;
  const size_t start = event.find_last_of(",/", end) + 1;
  return event.substr(start, end - start);
}

std::string with_parameter(std::string event, int value) {
  for (size_t at = event.find("=?"); at != std::string::npos; at = event.find("=?")) {
    event.replace(at + 1, 1, std::to_string(value));
  }
  return event;
}

Unavailable absence_for_user(const std::string& name, const Resolution& resolution) {
  if (!resolution.is_unknown_name || name.find('-') != std::string::npos) return *resolution.failure;
  return {Reason::not_on_this_cpu, name + " belongs to other CPUs"};
}

Binder::Binder(const Machine& machine, const MetricIndex& metric_index, const KernelFacts& facts)
    : machine_(machine), metric_index_(metric_index), facts_(facts), resolver_(machine, facts) {}

Binding Binder::bind_metric(const Definition& metric, const Context& context) {
  Binding binding = bind_definition(metric, context);
  // A ratio of one core type's event to both types' cycles would mean nothing.
  if (binding.sums_core_types && !binding.only_core_type.empty()) {
    binding = bind_definition(metric, {context.subject, binding.only_core_type, context.parameter});
  }
  if (binding.sums_core_types)
    add_once(binding.corrections, "it covers both core types, where perf takes one");
  // The vendor's `... if has_event(X) else 0` is a made-up zero.
  if (metric.origin == Origin::vendor && !binding.failure && graph_.constant_value(binding.node)) {
    binding.failure = binding.lacking;
  }
  return binding;
}

std::optional<Binding> Binder::bind_threshold(const Definition& metric, const Context& context) {
  if (metric.threshold.empty()) return std::nullopt;
  const Formula formula = make_formula(metric.threshold);
  if (formula.unavailable) return std::nullopt;
  Binding binding = bind_one_formula(Definition{}, formula, context);
  binding.formula = nullptr;
  return binding;
}

Binding Binder::bind_event(const BoundEvent& event, const Subject& subject) {
  Binding binding{.node = input({Leaf::Kind::event, index_of(event)})};
  if (!subject.fills_cpus) binding.failure = why_host_only(event);
  if (const std::optional<int> error = refusal_of(event); error && !binding.failure) {
    binding.failure = explain_error(machine_.host, event.name, *error, !subject.follows_tasks);
    if (const auto detail = explain_own_error(event, *error)) binding.failure->detail = *detail;
  }
  if (facts_.user_mode_only) {
    binding.corrections.emplace_back("user mode only: counting the kernel's part needs more privilege");
  }
  return binding;
}

// An event shares the fate of the leader that it needs, as the top-down events do that of the slots.
std::optional<int> Binder::refusal_of(const BoundEvent& event) {
  if (const auto own = facts_.refusals.find(event.key); own != facts_.refusals.end()) return own->second;
  if (facts_.refusals.empty() || event.role != PmuRole::core) return std::nullopt;
  const auto [rules, is_new] = core_rules_.try_emplace(event.kind);
  if (is_new) rules->second = machine_.catalog->rules_for(event.kind, true);
  EventKey leader = event.key;
  leader.code.config[0] = rules->second.leader_of(leader.code.config[0]).value_or(leader.code.config[0]);
  const auto refusal = facts_.refusals.find(leader);
  return refusal == facts_.refusals.end() ? std::nullopt : std::optional(refusal->second);
}

NodeId Binder::times_duration(NodeId node) {
  return graph_.apply(Operation::multiply, {node, input({Leaf::Kind::duration})});
}

std::vector<size_t> Binder::events_of(NodeId node) const {
  std::vector<size_t> events;
  for (const NodeId id : graph_.reachable({&node, 1})) {
    if (graph_[id].operation == Operation::input && leaf(id).kind == Leaf::Kind::event)
      events.push_back(leaf(id).event);
  }
  std::ranges::sort(events);
  events.erase(std::ranges::unique(events).begin(), events.end());
  return events;
}

Binding Binder::bind_definition(const Definition& metric, const Context& context) {
  if (const auto known = bindings_.find({&metric, context}); known != bindings_.end()) return known->second;
  chain_.push_back(&metric);
  std::optional<Binding> best;
  for (const Formula& formula : metric.formulas) {
    if (!formula.core_pmu.empty() && formula.core_pmu != context.core_pmu) continue;
    Binding binding = formula.unavailable ? Binding{.failure = formula.unavailable, .formula = &formula}
                                          : bind_one_formula(metric, formula, context);
    if (!best || !binding.failure) best = std::move(binding);
    if (!best->failure || formula.unavailable) break;
  }
  chain_.pop_back();
  if (!best)
    best = Binding{.failure = Unavailable{Reason::not_on_this_cpu, "this CPU has no event that measures it"}};
  if (!metric.correction.empty() && !metric.corrects_only_scale)
    add_once(best->corrections, metric.correction);
  return bindings_[{&metric, context}] = std::move(*best);
}

Binding Binder::bind_one_formula(const Definition& metric, const Formula& formula, const Context& context) {
  Frame frame{metric, context, {.formula = &formula}};
  // A user who writes d_ratio asks for its zero. The tables use it for every division.
  const ZeroDivisor zero_divisor =
      metric.origin == Origin::custom ? ZeroDivisor::d_ratio_gives_zero : ZeroDivisor::always_undefined;
  const NodeId node = bind_formula(formula.expression, graph_, zero_divisor,
                                   [&](const Symbol& symbol) { return bind_symbol(symbol, frame); });
  frame.binding.node = node;
  if (formula.needs_second_socket && has_one_socket(machine_.host.topology))
    frame.binding.failure = {Reason::not_on_this_cpu, "this machine has only one socket"};
  return std::move(frame.binding);
}

NodeId Binder::bind_symbol(const Symbol& symbol, Frame& frame) {
  const Identity& identity = machine_.host.identity;
  try {
    switch (symbol.kind) {
      case Symbol::Kind::name:
        return bind_name(symbol.text, frame);
      case Symbol::Kind::literal:
        return bind_literal(symbol.text, frame);
      case Symbol::Kind::has_event:
        return bind_has_event(symbol.text, frame);
      case Symbol::Kind::source_count:
        return bind_source_count(symbol.text, frame);
      case Symbol::Kind::aggregated_cpus:
        return bind_aggregated_cpus(symbol.text, frame);
      case Symbol::Kind::cpu_id_matches:
        break;
    }
  } catch (const InputError& error) {
    return fail_by_mistake(frame, fmt::format("in '{}': {}", symbol.text, error.what()));
  }
  const Pmu* core = core_pmu_of(frame.context);
  const std::string& cpu_id = core != nullptr && !core->midr.empty() ? core->midr : identity.cpu_id;
  return graph_.constant(cpu_id_matches(identity.architecture, symbol.text, cpu_id) ? 1 : 0);
}

NodeId Binder::bind_name(const std::string& name, Frame& frame) {
  const std::string& core_pmu = frame.context.core_pmu;
  if (equal_ignoring_case(name, "duration_time")) return input({Leaf::Kind::duration});
  if (equal_ignoring_case(name, "TSC")) return bind_events(std::string(kTscEvent), frame);
  if (const Definition* other = metric_index_.find(name, frame.metric, core_pmu))
    return bind_reference(*other, frame);

  std::string_view bare = name;
  const bool has_metric_prefix = remove_prefix(bare, "metric:");
  const bool names_metric = remove_prefix(bare, "vendor:") || has_metric_prefix;
  if (!names_metric && !resolve(name, frame).is_unknown_name) return bind_events(name, frame);
  if (const Definition* other = metric_index_.find_former(name, frame.metric, core_pmu))
    return bind_reference(*other, frame);

  if (frame.metric.origin == Origin::custom) {
    const auto kind =
        names_metric ? PossibleMistake::Kind::unknown_metric : PossibleMistake::Kind::unknown_name;
    possible_mistakes_.push_back(
        {&frame.metric, kind, names_metric ? std::string(bare) : resolve(name, frame).name});
  }
  if (!names_metric) return bind_events(name, frame);
  return fail(frame, {Reason::not_on_this_cpu, fmt::format("this CPU has no metric {}", bare)});
}

NodeId Binder::bind_reference(const Definition& other, Frame& frame) {
  if (const auto start = std::ranges::find(chain_, &other); start != chain_.end()) {
    std::string circle;
    for (auto link = start; link != chain_.end(); ++link) circle += (*link)->name + " -> ";
    return fail_by_mistake(frame, "the references run in a circle: " + circle + other.name);
  }
  const auto fail_as_too_deep = [&] {
    return fail_by_mistake(frame,
                           fmt::format("references nest deeper than the limit of {}", kDeepestReference));
  };
  if (chain_.size() >= kDeepestReference) return fail_as_too_deep();
  // Within the vendor's formulas the zero for absent hardware is a term like any other.
  const Binding inner = frame.metric.origin == Origin::vendor ? bind_definition(other, frame.context)
                                                              : bind_metric(other, frame.context);
  Binding& outer = frame.binding;
  for (const std::string& correction : inner.corrections) add_once(outer.corrections, correction);
  outer.depth = std::max(outer.depth, inner.depth + 1);
  if (outer.depth >= kDeepestReference) return fail_as_too_deep();
  outer.has_core_event |= inner.has_core_event;
  outer.per_core |= inner.per_core;
  outer.sums_core_types |= inner.sums_core_types;
  if (!inner.only_core_type.empty()) outer.only_core_type = inner.only_core_type;
  if (!inner.parameter.empty()) outer.parameter = inner.parameter;
  if (!outer.lacking) outer.lacking = inner.lacking;
  return inner.failure ? fail(frame, *inner.failure) : inner.node;
}

NodeId Binder::bind_events(const std::string& name, Frame& frame) {
  const Resolution resolution = resolve(name, frame);
  frame.binding.has_core_event |= resolution.parts.empty()
                                      ? !resolution.failure || resolution.failure->reason != Reason::no_pmu
                                      : resolution.parts.front().role == PmuRole::core;
  if (resolution.retire_latency) return graph_.constant(*resolution.retire_latency);
  if (resolution.failure) {
    return fail(frame, frame.metric.origin == Origin::custom ? absence_for_user(name, resolution)
                                                             : *resolution.failure);
  }
  if (resolution.parts.front().role == PmuRole::core && frame.context.core_pmu.empty()) {
    if (resolution.parts.size() > 1) frame.binding.sums_core_types = true;
    if (resolution.parts.size() == 1 && name.find('/') == std::string::npos) {
      frame.binding.only_core_type = resolution.parts.front().kind;
    }
  }
  std::optional<NodeId> sum;
  for (BoundEvent part : resolution.parts) {
    part.moves_with_work |=
        frame.metric.origin == Origin::portable && part.role != PmuRole::software && !part.may_stay_zero;
    const Binding bound = bind_event(part, frame.context.subject);
    if (bound.failure) return fail(frame, *bound.failure);
    for (const std::string& correction : bound.corrections) add_once(frame.binding.corrections, correction);
    const bool is_core_wide = part.role == PmuRole::core && part.scope == Scope::core;
    const NodeId count = input({Leaf::Kind::event, index_of(part), is_core_wide});
    sum = sum ? graph_.apply(Operation::add, {*sum, count}) : count;
  }
  return *sum;
}

Resolution Binder::resolve(const std::string& name, Frame& frame) {
  const Context& context = frame.context;
  if (context.parameter < 0) frame.binding.parameter = parameter_of(name).value_or(frame.binding.parameter);
  const std::pair key{with_parameter(name, std::max(context.parameter, 0)), context.core_pmu};
  auto known = resolutions_.find(key);
  if (known == resolutions_.end())
    known = resolutions_.emplace(key, resolver_.resolve(key.first, key.second)).first;
  return known->second;
}

NodeId Binder::fail(Frame& frame, Unavailable why) {
  if (!frame.binding.failure) frame.binding.failure = std::move(why);
  return graph_.constant(std::numeric_limits<double>::quiet_NaN());
}

NodeId Binder::fail_by_mistake(Frame& frame, std::string message) {
  if (frame.metric.origin == Origin::custom)
    possible_mistakes_.push_back({&frame.metric, PossibleMistake::Kind::mistake, message});
  return fail(frame, {Reason::unreliable, std::move(message)});
}

NodeId Binder::input(const Leaf& leaf) {
  const auto [entry, is_new] = leaf_numbers_.try_emplace(leaf, leaves_.size());
  if (is_new) leaves_.push_back(leaf);
  return graph_.input(entry->second);
}

// One event can be reached by a table's name, which knows more about it, and by its raw code.
size_t Binder::index_of(const BoundEvent& event) {
  const auto [entry, is_new] = event_numbers_.try_emplace(event.key, events_.size());
  if (is_new) events_.push_back(event);
  BoundEvent& known = events_[entry->second];
  known.scope = std::min(known.scope, event.scope);
  known.always_moves |= event.always_moves;
  known.moves_with_work |= event.moves_with_work;
  if (known.counters == 0) known.counters = event.counters;
  return entry->second;
}

}  // namespace pmu
