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

// Notes the L3 cache of this CPU for all CPUs that share it.
void read_l3(const std::string& cpu_folder, std::map<int, int>& l3_of_cpu) {
  for (const int index : {3, 2, 4}) {
    const std::string cache = fmt::format("{}/cache/index{}", cpu_folder, index);
    if (read_id(cache + "/level") != 3) continue;
    const CpuList sharing = read_cpu_list(cache + "/shared_cpu_list");
    if (sharing.empty()) return;
    const int id = read_id(cache + "/id").value_or(sharing.front());
    for (const int cpu : sharing) l3_of_cpu[cpu] = id;
    return;
  }
}

// Some Arm firmware numbers the cores of each cluster from 0. There a core goes by its first thread.
void make_core_ids_distinct(std::vector<Cpu>& cpus, const std::map<int, int>& first_thread_of_cpu) {
  std::map<TopologyKey, int> owners;
  const bool distinct = std::ranges::all_of(cpus, [&](const Cpu& cpu) {
    const int first_thread = first_thread_of_cpu.at(cpu.number);
    return owners.try_emplace(cpu.key(Scope::core), first_thread).first->second == first_thread;
  });
  if (distinct) return;
  for (Cpu& cpu : cpus) cpu.core = first_thread_of_cpu.at(cpu.number);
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
    case Scope::l3:
      return {socket, id(scope), 0};
    case Scope::core:
      return {socket, die, core};
    default:
      return {id(scope), 0, 0};
  }
}

const Cpu* Topology::find(int number) const {
  const auto found = std::ranges::lower_bound(cpus, number, {}, &Cpu::number);
  return found != cpus.end() && found->number == number ? &*found : nullptr;
}

size_t Topology::count(Scope scope) const {
  std::set<TopologyKey> positions;
  for (const Cpu& cpu : cpus) positions.insert(cpu.key(scope));
  return positions.size();
}

Topology read_topology(const Roots& roots) {
  const std::string cpus_folder = roots.sysfs + "/devices/system/cpu";
  const std::string nodes_folder = roots.sysfs + "/devices/system/node";
  std::map<int, int> node_of_cpu;
  for (const int node : numbered_entries(nodes_folder, "node")) {
    for (const int cpu : read_cpu_list(fmt::format("{}/node{}/cpulist", nodes_folder, node))) {
      node_of_cpu[cpu] = node;
    }
  }

  Topology topology;
  std::map<int, int> l3_of_cpu;
  std::map<int, int> first_thread_of_cpu;
  for (const int number : read_online(cpus_folder)) {
    const std::string folder = fmt::format("{}/cpu{}", cpus_folder, number);
    const CpuList threads = read_cpu_list(folder + "/topology/thread_siblings_list");
    first_thread_of_cpu[number] = threads.empty() ? number : threads.front();
    if (!l3_of_cpu.contains(number)) read_l3(folder, l3_of_cpu);
    topology.cpus.push_back({
        .number = number,
        .socket = read_id(folder + "/topology/physical_package_id").value_or(0),
        .die = read_id(folder + "/topology/die_id").value_or(0),
        .numa_node = node_of_cpu[number],
        .l3 = l3_of_cpu[number],
        .core = read_id(folder + "/topology/core_id").value_or(number),
    });
  }
  make_core_ids_distinct(topology.cpus, first_thread_of_cpu);
  topology.smt_active = topology.count(Scope::core) < topology.cpus.size();
  return topology;
}

}  // namespace pmu
