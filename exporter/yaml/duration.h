#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace pmu {

// Numbers with units, as Prometheus and Go write them: 15s, 1m30s, 1.5h, 500ms. Letter case and spaces don't
// count. Nothing if it is malformed, has no unit or passes a century.
std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text);

// Such as 100ms or 90s.
std::string format_duration(std::chrono::nanoseconds duration);

}  // namespace pmu
