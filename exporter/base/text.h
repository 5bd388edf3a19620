#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pmu {

// Letter case is ASCII only: names of events and metrics must not depend on the locale.
std::string to_lower(std::string_view text);
bool equal_ignoring_case(std::string_view left, std::string_view right);

std::string_view trim(std::string_view text);

// The trimmed, non-empty pieces between separators.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
// Such as "a, b, c and 2 more".
std::string name_some(std::vector<std::string> names);

// Decimal, or hexadecimal after 0x. The whole text must be the number.
std::optional<uint64_t> parse_unsigned(std::string_view text);
std::optional<double> parse_double(std::string_view text);

// Shell wildcards, in any letter case.
bool matches_glob(const std::string& pattern, const std::string& text);
bool matches_any_glob(const std::vector<std::string>& patterns, const std::string& text);

// " (did you mean 'a' or 'b'?)" with the candidates nearest to `name`, or nothing if none is near.
std::string suggest_spelling(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace pmu
