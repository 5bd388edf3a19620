#include "host/topology.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/files.h"
#include "base/text.h"

namespace pmu {
namespace {

// The kernel writes -1 where the firmware does not say.
std::optional<int> read_id(const std::string& path) {
  const std::optional<uint64_t> number = parse_unsigned(read_value(path));
  if (!number || *number > INT32_MAX) return std::nullopt;
  return static_cast<int>(*number);
}

CpuList read_cpu_list(const std::string& path) {
  return parse_cpu_list(read_value(path)).value_or(CpuList{});
}

// The numbers N of the entries PREFIXN in a folder.
std::vector<int> numbered_entries(const std::string& folder, std::string_view prefix) {
  std::vector<int> numbers;
  for (const std::string& name : list_folder(folder)) {
    if (!name.starts_with(prefix)) continue;
    const auto number = parse_unsigned(name.substr(prefix.size()));
    if (number && *number <= uint64_t{kHighestCpuNumber}) numbers.push_back(static_cast<int>(*number));
  }
  std::ranges::sort(numbers);
  return numbers;
}

CpuList read_online(const std::string& cpus_folder) {
  CpuList online = read_cpu_list(cpus_folder + "/online");
  if (!online.empty()) return online;
  online = numbered_entries(cpus_folder, "cpu");
  std::erase_if(online,
                [&](int cpu) { return read_id(fmt::format("{}/cpu{}/online", cpus_folder, cpu)) == 0; });
  return online;
}

// lxcfs rewrites only `online`, so the other lists give it away.
CpuList read_hidden(const std::string& cpus_folder, const CpuList& online) {
  const std::string offline_path = cpus_folder + "/offline";
  if (!path_exists(offline_path)) return {};
  const CpuList offline = read_cpu_list(offline_path);
  CpuList hidden = read_cpu_list(cpus_folder + "/present");
  std::erase_if(hidden, [&](int cpu) { return contains(online, cpu) || contains(offline, cpu); });
  return hidden;
}

// A socket, core or L3 as one of its CPUs describes it. Either part may be missing.
struct Unit {
  std::optional<int> id;
  CpuList cpus;
};

Unit read_unit(const std::string& folder, const char* id_file, const char* list_file) {
  return {read_id(folder + id_file), read_cpu_list(folder + list_file)};
}

Unit read_socket(const std::string& cpu_folder) {
  return read_unit(cpu_folder, "/topology/physical_package_id", "/topology/core_siblings_list");
}

Unit read_core(const std::string& cpu_folder) {
  return read_unit(cpu_folder, "/topology/core_id", "/topology/thread_siblings_list");
}

Unit read_l3(const std::string& cpu_folder) {
  for (const int index : {3, 2, 4}) {
    const std::string cache = fmt::format("{}/cache/index{}", cpu_folder, index);
    if (read_id(cache + "/level") == 3) return read_unit(cache, "/id", "/shared_cpu_list");
  }
  return {};
}

// The CPUs that one list names. A CPU that is in no list is a group of its own.
struct Siblings {
  Unit unit;
  std::vector<Cpu*> members;

  bool is_listed() const { return !unit.cpus.empty(); }
};

// As for lscpu, the lists decide what belongs together: firmware often leaves ids out, or repeats them.
std::vector<Siblings> group_by_lists(std::map<int, Cpu>& cpus, const std::string& cpus_folder,
                                     Unit (*read)(const std::string&)) {
  std::vector<Siblings> groups;
  std::set<int> grouped;
  for (auto& [number, cpu] : cpus) {
    if (!grouped.insert(number).second) continue;
    Siblings group{read(fmt::format("{}/cpu{}", cpus_folder, number)), {&cpu}};
    for (const int other : group.unit.cpus) {
      if (cpus.contains(other) && grouped.insert(other).second) group.members.push_back(&cpus.at(other));
    }
    groups.push_back(std::move(group));
  }
  return groups;
}

// Gives each listed group the kernel's id. If those don't tell them all apart, sockets are numbered from 0,
// and the others go by their first CPU.
void name_groups(const std::vector<Siblings>& groups, Scope scope, int Cpu::* label) {
  std::set<TopologyKey> keys;
  bool ids_are_distinct = true;
  for (const Siblings& group : groups) {
    if (group.unit.id) {
      for (Cpu* cpu : group.members) cpu->*label = *group.unit.id;
    }
    if (group.is_listed())
      ids_are_distinct &= group.unit.id && keys.insert(group.members.front()->key(scope)).second;
  }
  if (ids_are_distinct) return;
  int ordinal = 0;
  for (const Siblings& group : groups) {
    if (!group.is_listed()) continue;
    const int name = scope == Scope::socket ? ordinal++ : group.members.front()->number;
    for (Cpu* cpu : group.members) cpu->*label = name;
  }
}

void name_cores(const std::vector<Siblings>& cores) {
  name_groups(cores, Scope::core, &Cpu::core);
  std::map<TopologyKey, std::vector<Cpu*>> threads_of_core;
  for (const Siblings& core : cores) {
    for (Cpu* cpu : core.members) threads_of_core[cpu->key(Scope::core)].push_back(cpu);
  }
  for (const auto& [key, threads] : threads_of_core) {
    for (Cpu* cpu : threads) cpu->threads = static_cast<int>(threads.size());
  }
}

void name_l3s(const std::vector<Siblings>& caches) {
  const bool any_spans_sockets = std::ranges::any_of(caches, [](const Siblings& cache) {
    return std::ranges::count(cache.members, cache.members.front()->socket, &Cpu::socket) <
           std::ssize(cache.members);
  });
  const bool any_is_listed = std::ranges::any_of(caches, &Siblings::is_listed);
  for (const Siblings& cache : caches) {
    for (Cpu* cpu : cache.members) {
      cpu->l3_spans_sockets = any_spans_sockets;
      if (any_is_listed && !cache.is_listed()) cpu->l3 = -1;
    }
  }
  name_groups(caches, Scope::l3, &Cpu::l3);
}

void read_numa_nodes(const std::string& nodes_folder, std::map<int, Cpu>& cpus) {
  for (const int node : numbered_entries(nodes_folder, "node")) {
    for (const int cpu : read_cpu_list(fmt::format("{}/node{}/cpulist", nodes_folder, node))) {
      if (cpus.contains(cpu)) cpus.at(cpu).numa_node = node;
    }
  }
}

const Cpu* find_in(const std::vector<Cpu>& cpus, int number) {
  const auto found = std::ranges::lower_bound(cpus, number, {}, &Cpu::number);
  return found != cpus.end() && found->number == number ? &*found : nullptr;
}

}  // namespace

std::string_view to_string(Scope scope) {
  return kScopeNames.at(static_cast<size_t>(scope));
}

int Cpu::id(Scope scope) const {
  return std::array{0, socket, die, numa_node, l3, core, number}.at(static_cast<size_t>(scope));
}

TopologyKey Cpu::key(Scope scope) const {
  switch (scope) {
    case Scope::die:
      return {socket, die, 0};
    case Scope::l3:
      return {l3_spans_sockets ? 0 : socket, l3, 0};
    case Scope::core:
      return {socket, die, core};
    default:
      return {id(scope), 0, 0};
  }
}

const Cpu* Topology::find(int number) const {
  return find_in(cpus, number);
}

const Cpu* Topology::find_even_if_hidden(int number) const {
  const Cpu* shown = find(number);
  return shown != nullptr ? shown : find_in(hidden, number);
}

bool Topology::has_smt(const CpuList& numbers) const {
  return std::ranges::any_of(
      cpus, [&](const Cpu& cpu) { return cpu.threads > 1 && contains(numbers, cpu.number); });
}

size_t Topology::count(Scope scope) const {
  std::set<TopologyKey> positions;
  for (const Cpu& cpu : cpus) positions.insert(cpu.key(scope));
  return positions.size();
}

Topology read_topology(const Roots& roots) {
  const std::string cpus_folder = roots.sysfs + "/devices/system/cpu";
  const CpuList online = read_online(cpus_folder);
  std::map<int, Cpu> cpus;
  for (const CpuList& numbers : {online, read_hidden(cpus_folder, online)}) {
    for (const int number : numbers) {
      // Not from a list: where there are no dies, some kernels list each CPU as a die of its own.
      const std::optional<int> die = read_id(fmt::format("{}/cpu{}/topology/die_id", cpus_folder, number));
      cpus[number] = {.number = number, .die = die.value_or(0), .core = number};
    }
  }
  read_numa_nodes(roots.sysfs + "/devices/system/node", cpus);
  name_groups(group_by_lists(cpus, cpus_folder, read_socket), Scope::socket, &Cpu::socket);
  name_cores(group_by_lists(cpus, cpus_folder, read_core));
  name_l3s(group_by_lists(cpus, cpus_folder, read_l3));

  Topology topology;
  for (const auto& [number, cpu] : cpus)
    (contains(online, number) ? topology.cpus : topology.hidden).push_back(cpu);
  topology.smt_active = topology.has_smt(online);
  return topology;
}

}  // namespace pmu
