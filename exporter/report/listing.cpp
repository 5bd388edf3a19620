#include "report/listing.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "report/page.h"

namespace pmu {
namespace {

constexpr size_t kEntryIndent = 2;
constexpr size_t kDetailIndent = 6;

void add_details(Page& page, const std::string& description, const std::optional<Unavailable>& unavailable) {
  if (!description.empty()) page.paragraph(kDetailIndent, description);
  if (unavailable) page.paragraph(kDetailIndent, "unavailable, " + to_string(*unavailable));
}

void add_entry(Page& page, const GroupOffer& group) {
  page.paragraph(kEntryIndent, fmt::format("{} ({} of {} available)", group.name, group.available_metrics,
                                           count_of(group.metrics, "metric")));
  add_details(page, group.description, std::nullopt);
}

void add_entry(Page& page, const MetricOffer& metric) {
  const std::string core_type = metric.core_type.empty() ? "" : fmt::format(" on {}", metric.core_type);
  const std::string groups = metric.groups.empty() ? "" : fmt::format(" [{}]", join(metric.groups, ", "));
  page.paragraph(kEntryIndent, fmt::format("{}{}: {}{}", metric.name, core_type, metric.series, groups));
  add_details(page, metric.description, metric.unavailable);
}

void add_entry(Page& page, const EventOffer& event) {
  page.paragraph(kEntryIndent, fmt::format("{}: {}/{}/", event.name, event.pmu, event.terms));
  add_details(page, event.description, event.unavailable);
}

std::string heading_of(const GroupOffer& group) {
  return group.portable ? "Portable groups: the same series on every CPU" : "Vendor groups";
}

std::string heading_of(const MetricOffer& metric) {
  return metric.portable ? "Portable metrics" : "Vendor metrics";
}

std::string heading_of(const EventOffer& /*event*/) {
  return "Events";
}

template <typename Offer>
void add_offers(Page& page, const std::optional<std::vector<Offer>>& offers) {
  if (!offers) return;
  std::string heading;
  for (const Offer& offer : *offers) {
    if (std::exchange(heading, heading_of(offer)) != heading_of(offer)) page.heading(heading);
    add_entry(page, offer);
  }
}

}  // namespace

void filter_listing(Listing& listing, const std::string& pattern) {
  if (pattern.empty()) return;
  const std::string glob = pattern.find_first_of("*?[") == std::string::npos ? "*" + pattern + "*" : pattern;
  const auto is_unmatched = [&](const auto& offer) { return !matches_glob(glob, offer.name); };
  if (listing.groups) std::erase_if(*listing.groups, is_unmatched);
  if (listing.events) std::erase_if(*listing.events, is_unmatched);
  if (!listing.metrics) return;
  std::erase_if(*listing.metrics, [&](const MetricOffer& metric) {
    const auto is_the_group = [&](const std::string& group) { return matches_glob(pattern, group); };
    return is_unmatched(metric) && !matches_glob(glob, metric.series) &&
           std::ranges::none_of(metric.groups, is_the_group);
  });
}

std::string listing_text(const Listing& listing, size_t width) {
  Page page(width);
  add_offers(page, listing.groups);
  add_offers(page, listing.metrics);
  add_offers(page, listing.events);
  return page.text().empty() ? "Nothing matches on this CPU.\n" : page.text();
}

}  // namespace pmu
