#include "plan/places.h"

#include <algorithm>
#include <set>

namespace pmu {
namespace {

// Whether each place of `inner` lies within one place of `outer`.
bool nests_in(const Topology& topology, Scope inner, Scope outer) {
  if (inner == outer || inner == Scope::cpu || outer == Scope::system) return true;
  std::map<TopologyKey, TopologyKey> outer_of_inner;
  return std::ranges::all_of(topology.cpus, [&](const Cpu& cpu) {
    return outer_of_inner.try_emplace(cpu.key(inner), cpu.key(outer)).first->second == cpu.key(outer);
  });
}

// The scope's own label, and the coarser ones that have one value in each of its places.
std::vector<Scope> label_scopes(const Topology& topology, Scope scope) {
  std::vector<Scope> scopes;
  for (auto level = static_cast<uint8_t>(Scope::socket); level <= static_cast<uint8_t>(scope); ++level) {
    if (nests_in(topology, scope, static_cast<Scope>(level))) scopes.push_back(static_cast<Scope>(level));
  }
  return scopes;
}

Place describe_place(const std::vector<const Cpu*>& cpus, const Pmu* core_type, const CpuList& excluded) {
  Place place;
  std::map<TopologyKey, int> uncounted_threads;  // Of each core that has a counted one.
  std::set<TopologyKey> cores;
  std::set<TopologyKey> dies;
  std::set<TopologyKey> sockets;
  for (const Cpu* cpu : cpus) {
    dies.insert(cpu->key(Scope::die));
    sockets.insert(cpu->key(Scope::socket));
    const bool is_excluded = contains(excluded, cpu->number);
    place.has_uncounted_cpu |= is_excluded;
    if (core_type != nullptr && !contains(core_type->cpus, cpu->number)) continue;
    cores.insert(cpu->key(Scope::core));
    if (is_excluded) continue;
    place.counted.push_back(cpu->number);
    uncounted_threads.try_emplace(cpu->key(Scope::core), cpu->threads).first->second -= 1;
  }
  place.cores = cores.size();
  place.dies = dies.size();
  place.sockets = sockets.size();
  place.has_split_core =
      std::ranges::any_of(uncounted_threads, [](const auto& core) { return core.second > 0; });
  return place;
}

}  // namespace

Scope nearest_scope(const Topology& topology, Scope wanted, const std::vector<Scope>& needed) {
  const auto suits = [&](Scope scope) {
    return std::ranges::all_of(needed, [&](Scope need) {
      // A socket's count is no core's, even where the socket has one core.
      const bool too_fine = (scope >= Scope::core || need == Scope::system) && need < scope;
      return !too_fine && nests_in(topology, need, scope);
    });
  };
  if (suits(wanted)) return wanted;
  std::vector<Scope> candidates = needed;
  candidates.push_back(Scope::socket);
  std::ranges::sort(candidates, std::greater());
  for (const Scope scope : candidates) {
    if (nests_in(topology, wanted, scope) && suits(scope)) return scope;
  }
  return Scope::system;
}

Places::Places(const Topology& topology, Scope scope, const Pmu* core_type, const CpuList& excluded) {
  std::map<TopologyKey, std::vector<const Cpu*>> members;
  for (const Cpu& cpu : topology.cpus) members[cpu.key(scope)].push_back(&cpu);

  std::map<TopologyKey, CpuList> hidden;
  for (const Cpu& cpu : topology.hidden) hidden[cpu.key(scope)].push_back(cpu.number);

  const std::vector<Scope> labelled = label_scopes(topology, scope);
  auto labels = std::make_shared<std::vector<Labels>>();
  for (const auto& [position, cpus] : members) {
    Place place = describe_place(cpus, core_type, excluded);
    if (place.counted.empty()) continue;
    place.has_uncounted_cpu |= !hidden[position].empty();
    for (const Cpu* cpu : cpus) place_of_cpu_[cpu->number] = static_cast<int>(places_.size());
    for (const int cpu : hidden[position]) place_of_cpu_[cpu] = static_cast<int>(places_.size());
    places_.push_back(std::move(place));
    Labels& own = labels->emplace_back();
    for (const Scope level : labelled)
      own.emplace_back(to_string(level), std::to_string(cpus.front()->id(level)));
  }
  labels_ = std::move(labels);
}

int Places::around(int cpu) const {
  const auto found = place_of_cpu_.find(cpu);
  return found == place_of_cpu_.end() ? -1 : found->second;
}

}  // namespace pmu
