#pragma once

#include "bind/machine.h"
#include "bind/selection.h"

namespace pmu {

// Throws an InputError, which starts with the entry's origin, for a name that no table has, a malformed
// event or formula, a circle of references, or two custom metrics of one series. What only other CPUs have
// is no error.
void check_selection(const Selection& selection, const Machine& machine);

}  // namespace pmu
