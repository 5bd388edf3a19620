// What perf_event_open accepts. Each check returns an errno value, or 0.
#pragma once

#include "event.h"

namespace sim {

// Finds the event's PMU and canonical encoding.
int resolve(Event& e);

int check_group(const Event& e, const Event& leader);

// A topdown metric event with no slots event to lead it.
bool is_orphan(const Event& e);

}  // namespace sim
