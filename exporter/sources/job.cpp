#include "sources/job.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "bind/event_syntax.h"
#include "catalog/other_cpus.h"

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
  for (const std::string& name : tracepoints_named(*machine.catalog))
    machine.tracepoints[name] = find_tracepoints(job.roots, name);
  OtherCpus other_cpus(machine.catalog->tables_folder());
  for (const std::string& name : tracepoints_named(job.selection)) {
    const TracepointMatches& found = machine.tracepoints[name] = find_tracepoints(job.roots, name);
    if (!found.ids.empty() || has_wildcard(name)) continue;
    std::string table_name = name;
    std::ranges::replace(table_name, ':', '.');
    if (machine.catalog->find_events(table_name).empty() && other_cpus.have_event(table_name))
      machine.events_of_other_cpus.insert(name);
  }
}

}  // namespace pmu
