#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "host/access.h"
#include "host/identity.h"
#include "host/pmu.h"
#include "host/roots.h"
#include "host/topology.h"

namespace pmu {

// The machine, as plain values.
struct Host {
  std::string fingerprint;  // From before the rest was read.
  Identity identity;
  Topology topology;
  std::vector<Pmu> pmus;
  Access access;
  bool nmi_watchdog = false;
  bool has_persistent_memory = false;
  bool mediated_guest_pmu = false;  // KVM hands the PMU to guests, so the host must not count them.
  std::map<std::string, int> hypervisor_counts;  // POWER's hv_24x7/interface: sockets and coresperchip.

  std::vector<const Pmu*> core_pmus() const;
};

// What cannot be read is left out; it costs only what depends on it.
Host read_host(const Roots& roots);

}  // namespace pmu
