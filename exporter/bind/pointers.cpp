#include "bind/pointers.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "base/input_error.h"
#include "base/text.h"
#include "catalog/other_cpus.h"

namespace pmu {
namespace {

bool has_words(const std::string& name, const std::string& words) {
  return ("_" + to_lower(name) + "_").find("_" + words + "_") != std::string::npos;
}

// This CPU's groups and metrics for the same job, then those that have the name as a part of their own.
std::vector<std::string> similar_metrics(std::string_view name, const MetricIndex& metric_index) {
  constexpr size_t kMostPointers = 3;
  std::vector<std::string> similar = related_names(name);
  std::erase_if(similar, [&](const std::string& other) { return metric_index.select(other).empty(); });
  remove_prefix(name, "tma_");
  std::string words = to_lower(name);
  std::ranges::replace(words, '-', '_');
  const auto add_each = [&](const auto& is_similar) {
    for (const Definition& metric : metric_index.catalog().metrics()) {
      if (is_similar(metric) && std::ranges::count(similar, metric.name) == 0) similar.push_back(metric.name);
    }
  };
  add_each([&](const Definition& metric) {
    return equal_ignoring_case(metric.name, words) || equal_ignoring_case(metric.name, "tma_" + words) ||
           metric.name == words + "_per_second";
  });
  add_each([&](const Definition& metric) { return has_words(metric.name, words); });
  similar.resize(std::min(similar.size(), kMostPointers));
  return similar;
}

bool is_event(std::string_view name, const EventResolver& resolver) {
  try {
    const Resolution resolution = resolver.resolve(std::string(name), "");
    // Any A:B could be a tracepoint, and so could a misspelt vendor:all.
    return !resolution.parts.empty() ||
           (!resolution.is_unknown_name && name.find(':') == std::string_view::npos);
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

std::string pointer_for_group(std::string_view name, const MetricIndex& metric_index,
                              const EventResolver& resolver) {
  std::string pointer = is_event(name, resolver) ? "; it is an event, which belongs under `events:`" : "";
  if (const std::vector<std::string> similar = similar_metrics(name, metric_index); !similar.empty())
    pointer += fmt::format("{} '{}'", pointer.empty() ? "; here try" : "; as a metric, try",
                           join(similar, "' or '"));
  return pointer;
}

}  // namespace pmu
