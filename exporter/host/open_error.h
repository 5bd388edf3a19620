#pragma once

#include <string_view>

#include "host/host.h"
#include "model/reason.h"

namespace pmu {

// The true cause of perf_event_open's `error` for an event, and the fix if there is one.
// `cpu_wide` is false when only tasks are counted.
Unavailable explain_error(const Host& host, std::string_view event, int error, bool cpu_wide);

}  // namespace pmu
