#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "catalog/rows.h"

namespace pmu {

// A file of events/, built into the program.
struct BuiltinFile {
  std::string_view path;
  std::string_view content;
};

std::vector<BuiltinFile> builtin_files();

// The rows of the files whose path starts with `prefix`, by file name.
std::vector<Row> builtin_rows(std::string_view prefix);

}  // namespace pmu
