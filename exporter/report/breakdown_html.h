#pragma once

#include <string>

#include "model/snapshot.h"

namespace pmu {

// The status page's section of bars for the host's top-down tree or CPI stack. Empty if no node has a value.
std::string breakdown_html(const Snapshot& snapshot);

}  // namespace pmu
