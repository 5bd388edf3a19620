#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace pmu {

inline constexpr size_t kLargestFileBytes = size_t{64} << 20;

// The whole file, or nothing with errno set. A file past `most_bytes` gives EFBIG.
std::optional<std::string> read_file(const std::string& path, size_t most_bytes = kLargestFileBytes);

// A one-value file of sysfs or procfs without the white space around it; empty if it cannot be read.
std::string read_value(const std::string& path);

// The sorted names in a folder; none if it cannot be read.
std::vector<std::string> list_folder(const std::string& path);

bool path_exists(const std::string& path);

// The text of an errno value. Unlike strerror, safe in any thread.
std::string error_text(int error);

}  // namespace pmu
