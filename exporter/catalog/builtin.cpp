#include "catalog/builtin.h"

#include <stdexcept>

namespace pmu {

std::vector<Row> builtin_rows(std::string_view prefix) {
  std::vector<Row> rows;
  for (const BuiltinFile& file : builtin_files()) {
    if (!file.path.starts_with(prefix)) continue;
    if (const auto problem = for_each_row(file.content, [&](Row& row) { rows.push_back(row); })) {
      throw std::logic_error("events/" + std::string(file.path) + " is damaged: " + *problem);
    }
  }
  return rows;
}

}  // namespace pmu
