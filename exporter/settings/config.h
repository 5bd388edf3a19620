#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "sources/job.h"

namespace pmu {

// Everything here throws an InputError that starts with the origin: the file and line, or the flag.

inline constexpr size_t kMostListEntries = 10'000;

// The selection and the cgroup settings of a config file's text. Empty text gives the defaults.
Job parse_config(const std::string& text, const std::string& file);

// Values that both the file and the flags can give.
std::vector<Choice> read_names(std::string_view comma_list, const std::string& origin);
Scope read_scope(std::string_view text, const std::string& origin);
std::chrono::nanoseconds read_interval(std::string_view text, const std::string& origin);

// The word's index among `choices`, in any letter case. An error starts with `complaint`.
size_t choose(std::string_view word, const std::vector<std::string>& choices, const std::string& complaint);

}  // namespace pmu
