#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bind/offer.h"

namespace pmu {

// What `list` prints: the kinds that were asked for.
struct Listing {
  std::optional<std::vector<GroupOffer>> groups;
  std::optional<std::vector<MetricOffer>> metrics;
  std::optional<std::vector<EventOffer>> events;
  std::string pointer;  // What may have been meant, if a pattern left nothing.
};

// Keeps the entries whose name has the pattern in it, or matches it as a glob, in any letter case. A metric
// is also found by its series, and by the whole name of a group. Unless the pattern is a glob or a whole
// name, an entry is also found if its name and description have all the pattern's words.
void filter_listing(Listing& listing, const std::string& pattern);

std::string listing_text(const Listing& listing, size_t width);

}  // namespace pmu
