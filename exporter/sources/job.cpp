#include "sources/job.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace pmu {

Machine read_machine(const Job& job, EventDescriptions descriptions) {
  Machine machine{.host = read_host(job.roots)};
  const Host& host = machine.host;
  CatalogRequest request{.tables = job.tables,
                         .architecture = host.identity.architecture,
                         .vendor = host.identity.vendor,
                         .descriptions = descriptions};
  const std::vector<const Pmu*> cores = host.core_pmus();
  for (const Pmu* core : cores) {
    request.core_pmus.push_back(core->name);
    if (cores.size() > 1 && !core->midr.empty()) request.cpu_ids[core->name] = core->midr;
  }
  if (request.cpu_ids.empty()) request.cpu_ids[""] = host.identity.cpu_id;
  for (const Pmu& pmu : host.pmus) {
    if (pmu.identifier.empty() || std::ranges::count(request.pmu_identifiers, pmu.identifier) > 0) continue;
    request.pmu_identifiers.push_back(pmu.identifier);
  }
  machine.catalog = std::make_shared<const Catalog>(request);
  for (const std::string& problem : machine.catalog->problems()) {
    spdlog::warn("a vendor table is damaged, and what it defines is missing: {}", problem);
  }
  look_up_tracepoints(job, machine);
  return machine;
}

void look_up_tracepoints(const Job& job, Machine& machine) {
  std::set<std::string> names = tracepoints_named(job.selection);
  names.merge(tracepoints_named(*machine.catalog));
  for (const std::string& name : names) machine.tracepoints[name] = read_tracepoint(job.roots, name);
}

}  // namespace pmu
