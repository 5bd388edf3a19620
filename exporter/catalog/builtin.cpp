#include "catalog/builtin.h"

#include <algorithm>
#include <stdexcept>

namespace pmu {

std::vector<Row> builtin_rows(std::string_view prefix) {
  std::vector<BuiltinFile> files = builtin_files();
  std::ranges::stable_partition(
      files, [](const BuiltinFile& file) { return !file.path.ends_with("/generic.json"); });
  std::vector<Row> rows;
  for (const BuiltinFile& file : files) {
    if (!file.path.starts_with(prefix)) continue;
    if (const auto problem = for_each_row(file.content, [&](Row& row) { rows.push_back(row); })) {
      throw std::logic_error("events/" + std::string(file.path) + " is damaged: " + *problem);
    }
  }
  return rows;
}

std::vector<Row> builtin_rows(std::string_view prefix, const std::string& model) {
  std::vector<Row> rows = builtin_rows(prefix);
  std::erase_if(rows, [&](const Row& row) { return row.has("Models") && !row.matches("Models", model); });
  return rows;
}

}  // namespace pmu
