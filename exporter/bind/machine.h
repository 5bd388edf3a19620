#pragma once

#include <memory>
#include <set>
#include <string>

#include "bind/selection.h"
#include "catalog/catalog.h"
#include "host/host.h"

namespace pmu {

// All that planning knows about where it runs.
struct Machine {
  Host host;
  std::shared_ptr<const Catalog> catalog;
  Tracepoints tracepoints;  // Those that the selection or the catalog names.
};

// The tracepoints that must be looked up before these are bound, each as SUBSYSTEM:NAME.
std::set<std::string> tracepoints_named(const Selection& selection);
std::set<std::string> tracepoints_named(const Catalog& catalog);

}  // namespace pmu
