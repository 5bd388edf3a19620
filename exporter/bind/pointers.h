#pragma once

#include <string>
#include <string_view>

#include "bind/event_resolver.h"
#include "catalog/metric_index.h"

namespace pmu {

// What may have been meant by an entry of `groups:` that selects nothing here. It is empty, or starts with ";
// ".
std::string pointer_for_group(std::string_view name, const MetricIndex& metric_index,
                              const EventResolver& resolver);

inline constexpr std::string_view kBelongsUnderGroups =
    "; it is a group or metric, which belongs under `groups:`";

}  // namespace pmu
