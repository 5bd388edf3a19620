// What the simulated CPUs are busy with: how often each event happens.
#pragma once

#include "event.h"

namespace sim {

// Per second, under the constant load. Also sets whether the event is steady.
u64 rate_of(Event& e);

// Adds one window to the event. Its true total is what a constant load gives, so any difference
// in the scaled count is multiplexing error. Load moves all events together; a phase changes their mix.
void count_bursty_window(Event& e);

}  // namespace sim
