#pragma once

#include <functional>
#include <memory>
#include <string>

#include "catalog/catalog.h"
#include "host/host.h"

namespace pmu {

// All that planning knows about where it runs.
struct Machine {
  Host host;
  std::shared_ptr<const Catalog> catalog;
  std::function<Tracepoint(const std::string& subsystem, const std::string& name)> find_tracepoint;
};

}  // namespace pmu
