#include "catalog/cpu_model.h"

#include <algorithm>
#include <iterator>

#include "base/text.h"

namespace pmu {

bool CpuModel::is_meant_by(const Row& row) const {
  if (row.has("Vendor") && !row.matches("Vendor", vendor)) return false;
  if (!row.has("Models")) return true;
  const std::vector<std::string> globs = row.list("Models");
  return std::ranges::any_of(names, [&](const std::string& name) { return matches_any_glob(globs, name); });
}

std::vector<Row> CpuModel::own_rows(const std::vector<Row>& rows) const {
  std::vector<Row> own;
  std::ranges::copy_if(rows, std::back_inserter(own), [&](const Row& row) { return is_meant_by(row); });
  return own;
}

CpuModel identify_cpu(const std::vector<Row>& known_cpus, const CoreIdentity& core) {
  const auto known = std::ranges::find_if(known_cpus, [&](const Row& row) {
    return row.text("Model").starts_with(core.architecture + "/") && row.matches("Ids", core.cpu_id);
  });
  if (known == known_cpus.end()) return {.vendor = core.vendor, .names = {core.architecture + "/unknown"}};

  CpuModel model{.vendor = core.vendor,
                 .names = known->list("Traits"),
                 .slots = static_cast<int>(parse_unsigned(known->text("Slots")).value_or(0))};
  model.names.push_back(known->text("Model"));
  if (known->has(core.core_pmu)) model.names.push_back(known->text(core.core_pmu));
  return model;
}

}  // namespace pmu
