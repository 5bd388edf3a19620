#include "host/host.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "host/fingerprint.h"

namespace pmu {

std::vector<const Pmu*> Host::core_pmus() const {
  std::vector<const Pmu*> cores;
  for (const Pmu& pmu : pmus) {
    if (pmu.role == PmuRole::core) cores.push_back(&pmu);
  }
  std::ranges::sort(cores, {}, &Pmu::type);
  return cores;
}

Host read_host(const Roots& roots) {
  Host host{.fingerprint = read_host_fingerprint(roots)};
  host.topology = read_topology(roots);
  CpuList online;
  for (const Cpu& cpu : host.topology.cpus) online.push_back(cpu.number);
  host.identity = read_identity(roots, online.empty() ? 0 : online.front());
  host.pmus = read_pmus(roots, online);
  // No one core's tables or formulas are right for them all.
  if (std::ranges::any_of(host.pmus, &Pmu::has_unlike_cores)) host.identity.cpu_id.clear();
  host.access = read_access(roots);
  host.nmi_watchdog = read_nmi_watchdog(roots);
  host.has_persistent_memory = path_exists(roots.sysfs + "/firmware/acpi/tables/NFIT");
  for (const char* module : {"kvm_intel", "kvm_amd"}) {
    const std::string value =
        read_value(fmt::format("{}/module/{}/parameters/enable_mediated_pmu", roots.sysfs, module));
    if (value == "Y" || value == "1") host.mediated_guest_pmu = true;
  }
  for (const char* name : {"sockets", "coresperchip"}) {
    const auto count = parse_unsigned(read_value(roots.sysfs + "/devices/hv_24x7/interface/" + name));
    if (count && *count <= uint64_t{kHighestCpuNumber})
      host.hypervisor_counts[name] = static_cast<int>(*count);
  }
  return host;
}

}  // namespace pmu
