#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <string>
#include <vector>

#include "bind/event_syntax.h"
#include "host/pmu.h"
#include "model/reason.h"

namespace pmu {

// Ends the resolution of one event.
struct Absent : std::exception {
  Absent(Reason reason, std::string detail) : why{reason, std::move(detail)} {}
  Unavailable why;
};

// The config words for these terms. Repeated terms are ORed, as in perf. Throws Absent for one that the PMU
// does not take.
std::array<uint64_t, 4> encode(const Pmu& box, const std::vector<Term>& terms);

// The config words of a breakpoint, as EventCode describes them.
std::vector<Term> breakpoint_terms(const Breakpoint& breakpoint, const std::string& architecture);

}  // namespace pmu
