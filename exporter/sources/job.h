#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "bind/machine.h"
#include "bind/selection.h"
#include "catalog/catalog.h"
#include "host/roots.h"
#include "workloads/settings.h"

namespace pmu {

// The part of the settings that says what to measure and where.
struct Job {
  Selection selection;
  std::optional<CgroupSettings> cgroups;
  Roots roots;
  std::string tables;  // An `arch` folder of pmu-events; empty for none.
  // How many descriptors counters may take, after a reserve for everything else.
  size_t descriptor_budget = 0;
  pid_t task = -1;  // Whom the counters follow, if the selection's subject is kTasks.

  bool operator==(const Job&) const = default;
};

// A job, and the machine that it was checked against.
struct Setup {
  Job job;
  Machine machine;
};

// Reads the host and its tables. Damaged tables are logged and cost only what depends on them.
Machine read_machine(const Job& job, EventDescriptions descriptions = EventDescriptions::drop);

// A part of read_machine, to be repeated when the job's selection has changed.
void look_up_tracepoints(const Job& job, Machine& machine);

}  // namespace pmu
