#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "host/cpu_list.h"
#include "host/roots.h"

namespace pmu {

// Coarse to fine, though on some machines a NUMA node holds several dies.
enum class Scope : uint8_t { system, socket, die, numa_node, l3, core, cpu };

inline constexpr std::array<std::string_view, 7> kScopeNames{"system", "socket", "die", "numa_node",
                                                             "l3",     "core",   "cpu"};

std::string_view to_string(Scope scope);

// Equal for two CPUs exactly if they are in the same socket, die, core and so on.
using TopologyKey = std::array<int, 3>;

struct Cpu {
  int number = 0;
  int socket = 0;
  int die = 0;
  int numa_node = 0;
  int l3 = 0;  // -1 if other CPUs have one, and this one has none.
  int core = 0;
  int threads = 1;                // Those of its core that are online, hidden ones too.
  bool l3_spans_sockets = false;  // Some L3 of this machine does, so that its id alone tells one apart.

  // The value of the scope's label.
  int id(Scope scope) const;
  TopologyKey key(Scope scope) const;
};

struct Topology {
  std::vector<Cpu> cpus;  // The online ones, by number.
  // Online too, but left out of the list of those: lxcfs shows a container only its own. Nothing is opened
  // on them, though shared hardware counts their work.
  std::vector<Cpu> hidden;
  bool smt_active = false;

  const Cpu* find(int number) const;
  const Cpu* find_even_if_hidden(int number) const;
  size_t count(Scope scope) const;
  // Whether one of these CPUs shares its core. On a hybrid, only one core type may have SMT.
  bool has_smt(const CpuList& numbers) const;
};

Topology read_topology(const Roots& roots);

}  // namespace pmu
