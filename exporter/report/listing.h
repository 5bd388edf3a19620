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
};

// Keeps the entries whose name has the pattern in it, or matches it as a glob, in any letter case. A metric
// is also found by its series, and by the whole name of a group.
void filter_listing(Listing& listing, const std::string& pattern);

std::string listing_text(const Listing& listing, size_t width);

}  // namespace pmu
