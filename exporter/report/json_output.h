#pragma once

#include <string>

namespace pmu {

struct Explanation;
struct Listing;
struct Snapshot;

// All the JSON that the program prints. Each text ends with a newline, and is valid whatever bytes went in.

std::string snapshot_json(const Snapshot& snapshot);
std::string listing_json(const Listing& listing);
std::string explanation_json(const Explanation& explanation);

}  // namespace pmu
