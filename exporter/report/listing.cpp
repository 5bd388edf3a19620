#include "report/listing.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/text.h"
#include "catalog/other_cpus.h"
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

template <typename Visit>
void for_each_kind(Listing& listing, const Visit& visit) {
  if (listing.groups) visit(*listing.groups);
  if (listing.metrics) visit(*listing.metrics);
  if (listing.events) visit(*listing.events);
}

template <typename Offer>
std::vector<std::string> whole_names_of(const Offer& offer) {
  return {offer.name};
}

std::vector<std::string> whole_names_of(const MetricOffer& metric) {
  std::vector<std::string> names = metric.groups;
  names.insert(names.end(), {metric.name, metric.series});
  return names;
}

template <typename Offer>
bool has_part_in_name(const Offer& offer, const std::string& glob) {
  return matches_glob(glob, offer.name);
}

bool has_part_in_name(const MetricOffer& metric, const std::string& glob) {
  return matches_glob(glob, metric.name) || matches_glob(glob, metric.series);
}

bool has_all_words(const std::string& text, const std::string& words) {
  const std::string lower = to_lower(text);
  return std::ranges::all_of(split(words, ' '), [&](std::string_view word) {
    return lower.find(to_lower(word)) != std::string::npos;
  });
}

bool has_name(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::any_of(names,
                             [&](const std::string& other) { return equal_ignoring_case(other, name); });
}

std::string pointer_for(const std::string& pattern, const std::vector<std::string>& names) {
  std::vector<std::string> related = related_names(pattern);
  std::erase_if(related, [&](const std::string& name) { return !has_name(names, name); });
  return related.empty() ? suggest_spelling(pattern, names)
                         : fmt::format("; try '{}'", join(related, "' or '"));
}

}  // namespace

void filter_listing(Listing& listing, const std::string& pattern) {
  if (pattern.empty()) return;
  std::vector<std::string> names;
  for_each_kind(listing, [&](const auto& offers) {
    for (const auto& offer : offers) std::ranges::move(whole_names_of(offer), std::back_inserter(names));
  });
  const bool is_glob = pattern.find_first_of("*?[") != std::string::npos;
  const std::string glob = is_glob ? pattern : "*" + pattern + "*";
  const bool searches_descriptions = !is_glob && !has_name(names, pattern);
  const auto is_found = [&](const auto& offer) {
    const auto is_whole_name = [&](const std::string& name) { return matches_glob(pattern, name); };
    return has_part_in_name(offer, glob) || std::ranges::any_of(whole_names_of(offer), is_whole_name) ||
           (searches_descriptions && has_all_words(offer.name + " " + offer.description, pattern));
  };
  size_t left = 0;
  for_each_kind(listing, [&](auto& offers) {
    std::erase_if(offers, std::not_fn(is_found));
    left += offers.size();
  });
  if (left == 0) listing.pointer = pointer_for(pattern, names);
}

std::string listing_text(const Listing& listing, size_t width) {
  Page page(width);
  add_offers(page, listing.groups);
  add_offers(page, listing.metrics);
  add_offers(page, listing.events);
  if (!page.text().empty()) return page.text();
  page.paragraph(0, fmt::format("Nothing matches on this CPU{}.", listing.pointer));
  if (!listing.groups || !listing.metrics || !listing.events)
    page.paragraph(0, "`pmu-exporter list PATTERN` searches groups, metrics and events.");
  return page.text();
}

}  // namespace pmu
