#pragma once

#include <functional>

#include "counters/perf_event.h"
#include "plan/plan.h"

namespace pmu {

using OpenGroupFunction = std::function<decltype(open_group)>;

// Whether the driver programs the same registers for both boxes: closing an event on one then stops the
// other's. False if the clock does not count, and so cannot tell.
bool boxes_are_mixed_up(const ClockPair& clocks, const Attachment& attachment, const OpenGroupFunction& open);

}  // namespace pmu
