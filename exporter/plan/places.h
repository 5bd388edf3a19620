#pragma once

#include <array>
#include <map>
#include <memory>
#include <vector>

#include "host/pmu.h"
#include "host/topology.h"
#include "model/snapshot.h"

namespace pmu {

// The scope nearest to `wanted` whose every place holds whole places of each of the `needed` scopes.
Scope nearest_scope(const Topology& topology, Scope wanted, const std::vector<Scope>& needed);

// A socket, die, core or the like.
struct Place {
  CpuList counted;  // Its CPUs of the core type in question that are not excluded.
  size_t cores = 0;
  size_t dies = 0;
  size_t sockets = 0;
  bool has_uncounted_cpu = false;  // One that is excluded or hidden.
  bool has_split_core = false;     // One thread of a core is counted, and another is not.
};

// The places of one scope that have a CPU to count.
class Places {
 public:
  // With a `core_type`, only its CPUs are counted.
  Places(const Topology& topology, Scope scope, const Pmu* core_type, const CpuList& excluded);

  const std::vector<Place>& all() const { return places_; }
  const std::shared_ptr<const std::vector<Labels>>& labels() const { return labels_; }

  // The place that a CPU lies in, even an excluded or hidden one; -1 if there is none.
  int around(int cpu) const;

 private:
  std::vector<Place> places_;
  std::shared_ptr<const std::vector<Labels>> labels_;
  std::map<int, int> place_of_cpu_;
};

}  // namespace pmu
