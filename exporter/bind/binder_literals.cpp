// The part of the binder that answers what a formula asks about the machine.

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "bind/binder.h"

namespace pmu {
namespace {

bool has_hidden_sibling(const Topology& topology) {
  std::set<TopologyKey> cores;
  for (const Cpu& cpu : topology.hidden) cores.insert(cpu.key(Scope::core));
  return std::ranges::any_of(topology.cpus,
                             [&](const Cpu& cpu) { return cores.contains(cpu.key(Scope::core)); });
}

}  // namespace

NodeId Binder::bind_literal(const std::string& name, Frame& frame) {
  const Host& host = machine_.host;
  const bool fills_cpus = frame.context.subject.fills_cpus;
  if (name == "num_packages") return bind_place_literal(Leaf::Kind::sockets, Scope::socket, frame);
  if (name == "num_dies") return bind_place_literal(Leaf::Kind::dies, Scope::die, frame);
  if (name == "num_cores") return bind_place_literal(Leaf::Kind::cores, Scope::core, frame);
  if (name == "num_cpus_online" || name == "num_cpus")
    return bind_place_literal(Leaf::Kind::cpus, Scope::cpu, frame);
  if (name == "system_tsc_freq") return bind_tsc_frequency(frame);
  if (name == "target_cpu") return graph_.constant(fills_cpus ? 1 : 0);
  const bool counts_whole_cores = fills_cpus && !has_hidden_sibling(host.topology);
  if (name == "core_wide") return graph_.constant(counts_whole_cores ? 1 : 0);
  if (name == "smt_on") {
    const bool is_on = has_smt(frame.context);
    frame.binding.per_core |= is_on && counts_whole_cores && frame.metric.origin == Origin::vendor;
    return graph_.constant(is_on ? 1 : 0);
  }
  if (name == "has_pmem") {
    if (!host.has_persistent_memory)
      frame.binding.lacking = {Reason::not_on_this_cpu, "this machine has no persistent memory"};
    return graph_.constant(host.has_persistent_memory ? 1 : 0);
  }
  if (name == "slots") {
    const Pmu* core = core_pmu_of(frame.context);
    if (core != nullptr && core->has_unlike_cores)
      return fail(frame, {Reason::not_on_this_cpu, "the firmware gives cores of different widths one PMU"});
    if (core == nullptr) return fail(frame, no_core_pmu(host));
    // KVM tells a guest that there are none.
    const int slots = core->slots != 0 ? core->slots : machine_.catalog->slots_of(core->name);
    if (slots == 0) return fail(frame, {Reason::no_event, "the core PMU does not say how many slots it has"});
    return graph_.constant(slots);
  }
  const std::vector<std::string> literals{"num_packages", "num_dies",        "num_cores", "num_cpus_online",
                                          "num_cpus",     "system_tsc_freq", "core_wide", "target_cpu",
                                          "smt_on",       "has_pmem",        "slots"};
  return fail_by_mistake(frame, fmt::format("no literal #{}{}", name, suggest_spelling(name, literals)));
}

NodeId Binder::bind_place_literal(Leaf::Kind kind, Scope counted, const Frame& frame) {
  if (frame.context.subject.fills_cpus) return input({kind});
  return graph_.constant(static_cast<double>(machine_.host.topology.count(counted)));
}

NodeId Binder::bind_tsc_frequency(Frame& frame) {
  Frame attempt{frame.metric, frame.context, {}};
  const NodeId ticks = bind_events(std::string(kTscEvent), attempt);
  if (!attempt.binding.failure) {
    const NodeId per_cpu = graph_.apply(Operation::divide, {ticks, input({Leaf::Kind::cpus})});
    return graph_.apply(Operation::divide, {per_cpu, input({Leaf::Kind::duration})});
  }
  if (const std::optional<double> hertz = machine_.host.identity.tsc_hertz) return graph_.constant(*hertz);
  return fail(frame, {Reason::not_on_this_cpu, "this CPU has no time-stamp counter"});
}

NodeId Binder::bind_has_event(const std::string& name, Frame& frame) {
  const Resolution resolution = resolve(name, frame);
  if (resolution.failure && !frame.binding.lacking) frame.binding.lacking = resolution.failure;
  return graph_.constant(resolution.failure ? 0 : 1);
}

NodeId Binder::bind_source_count(const std::string& name, Frame& frame) {
  const Resolution resolution = resolve(name, frame);
  if (resolution.failure) return bind_name(name, frame);
  NodeId sum = graph_.constant(0);
  for (const BoundEvent& part : resolution.parts) {
    const bool follows_scope = part.role == PmuRole::shared && frame.context.subject.fills_cpus;
    const NodeId boxes = follows_scope
                             ? input({Leaf::Kind::boxes_of_event, index_of(part)})
                             : graph_.constant(static_cast<double>(std::max<size_t>(part.boxes.size(), 1)));
    sum = graph_.apply(Operation::add, {sum, boxes});
  }
  return sum;
}

// The CPUs that an event is read on: all of them, or one for each core, module, L3, die or socket.
NodeId Binder::bind_aggregated_cpus(const std::string& name, Frame& frame) {
  const Resolution resolution = resolve(name, frame);
  if (resolution.failure) return bind_name(name, frame);
  const bool is_shared = !resolution.parts.empty() && resolution.parts.front().role == PmuRole::shared;
  if (!is_shared) return bind_place_literal(Leaf::Kind::cpus, Scope::cpu, frame);
  const BoundEvent& event = resolution.parts.front();
  if (!frame.context.subject.fills_cpus) return graph_.constant(static_cast<double>(event.cpus().size()));
  return input({Leaf::Kind::cpus_of_event, index_of(event)});
}

bool Binder::has_smt(const Context& context) const {
  const Topology& topology = machine_.host.topology;
  const Pmu* core = core_pmu_of(context);
  return context.core_pmu.empty() || core == nullptr ? topology.smt_active : topology.has_smt(core->cpus);
}

const Pmu* Binder::core_pmu_of(const Context& context) const {
  for (const Pmu* core : machine_.host.core_pmus()) {
    if (context.core_pmu.empty() || core->name == context.core_pmu) return core;
  }
  return nullptr;
}

}  // namespace pmu
