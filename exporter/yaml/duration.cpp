#include "yaml/duration.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "base/text.h"

namespace pmu {
namespace {

struct TimeUnit {
  std::string_view spellings;
  double seconds = 0;
};

constexpr std::array<TimeUnit, 8> kUnits{{
    {"ns", 1e-9},
    {"us", 1e-6},
    {"ms msec millisecond milliseconds", 1e-3},
    {"s sec secs second seconds", 1},
    {"m min mins minute minutes", 60},
    {"h hr hour hours", 3600},
    {"d day days", 86400},
    {"w week weeks", 604800},
}};

std::optional<double> seconds_in(std::string_view unit_name) {
  for (const TimeUnit& unit : kUnits) {
    for (const std::string_view spelling : split(unit.spellings, ' ')) {
      if (equal_ignoring_case(spelling, unit_name)) return unit.seconds;
    }
  }
  return std::nullopt;
}

// Removes the text before `end` and returns it.
std::string_view take(std::string_view& text, size_t end) {
  const std::string_view taken = text.substr(0, end);
  text.remove_prefix(taken.size());
  return trim(taken);
}

}  // namespace

std::optional<std::chrono::nanoseconds> parse_duration(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789.";
  constexpr double kCenturySeconds = 100 * 365.0 * 86400;
  text = trim(text);
  double seconds = 0;
  do {
    const std::optional<double> number = parse_double(take(text, text.find_first_not_of(kDigits)));
    const std::optional<double> unit = seconds_in(take(text, text.find_first_of(kDigits)));
    if (!number || !unit) return std::nullopt;
    seconds += *number * *unit;
  } while (!text.empty());
  if (seconds > kCenturySeconds) return std::nullopt;
  return std::chrono::nanoseconds(std::llround(seconds * 1e9));
}

std::string format_duration(std::chrono::nanoseconds duration) {
  const double seconds = std::chrono::duration<double>(duration).count();
  return seconds < 1 ? fmt::format("{:g}ms", seconds * 1e3) : fmt::format("{:g}s", seconds);
}

}  // namespace pmu
