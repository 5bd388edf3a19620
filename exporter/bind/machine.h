#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "bind/selection.h"
#include "catalog/catalog.h"
#include "host/host.h"
#include "host/tracepoints.h"

namespace pmu {

// All that planning knows about where it runs.
struct Machine {
  Host host;
  std::shared_ptr<const Catalog> catalog;
  // For each A:B that the selection or the catalog names, as it is written there.
  std::map<std::string, TracepointMatches> tracepoints;
  std::set<std::string> events_of_other_cpus;  // Those of them that are such an event in libpfm's spelling.
};

// Whether the hyphens of a text are all in the name of a tracepoint's subsystem.
bool is_hyphenated_tracepoint(const std::string& text);

// What may be a tracepoint and must be looked up before these are bound, each as SUBSYSTEM:NAME.
std::set<std::string> tracepoints_named(const Selection& selection);
std::set<std::string> tracepoints_named(const Catalog& catalog);

}  // namespace pmu
