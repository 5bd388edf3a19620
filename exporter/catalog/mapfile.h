#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace pmu {

// Whether a POSIX extended regular expression covers the whole text.
bool matches_whole(const std::string& pattern, const std::string& text);

// Whether a mapfile's pattern, or the argument of strcmp_cpuid_str, takes in a CPU.
bool cpu_id_matches(std::string_view architecture, const std::string& pattern, const std::string& cpu_id);

// The folder that the first matching row of a mapfile.csv names.
std::optional<std::string> find_model(std::string_view mapfile, std::string_view architecture,
                                      const std::string& cpu_id);

}  // namespace pmu
