#pragma once

#include "event.h"

namespace sim {

// Appends the line of SIM_LOG for an open, a reject or a close, unless `file` is negative.
void log_event(int file, const char* op, const Event& e, int error = 0);

}  // namespace sim
