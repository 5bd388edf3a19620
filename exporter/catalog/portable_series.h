#pragma once

#include <map>
#include <string>
#include <vector>

#include "catalog/cpu_model.h"
#include "catalog/entries.h"

namespace pmu {

// The series that these rows of events/series.json define, with the formulas that hold for each core type.
// The key of a core type is its PMU, or "" if the machine has only one.
std::vector<Definition> define_portable_series(const std::vector<Row>& series_rows,
                                               const std::map<std::string, CpuModel>& core_types);

}  // namespace pmu
