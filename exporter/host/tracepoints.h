#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "host/roots.h"

namespace pmu {

// The tracepoints that a name or a glob stands for.
struct TracepointMatches {
  std::map<std::string, uint64_t> ids;  // By SUBSYSTEM:NAME, as the kernel spells it.
  int error = 0;  // Without any: ENOENT for no such tracepoint, ENODEV for no tracefs, or EACCES.

  bool operator==(const TracepointMatches&) const = default;
};

// Takes SUBSYSTEM:NAME, with wildcards and in any letter case. A name in the kernel's own case means no
// other.
TracepointMatches find_tracepoints(const Roots& roots, const std::string& pattern);

}  // namespace pmu
