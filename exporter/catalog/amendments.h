#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "catalog/entries.h"
#include "catalog/rows.h"

namespace pmu {

// What events/ adds to the vendors' metrics. Its README describes the rows.

// Whether a correction's `Mends` describes the whole formula.
bool formula_fits(std::string_view pattern, std::string_view formula);

// Puts a row of events/encodings in the place of the table's event of that name, or adds it. Metrics that
// relied on a wrong encoding are marked as corrected. `core_pmu` is what the tables call this core type.
void apply_encoding(const Row& encoding, const std::string& core_pmu, std::vector<TableEvent>& events,
                    std::vector<Definition>& metrics);

void apply_corrections(const std::vector<Row>& corrections, std::vector<Definition>& metrics);

// Adds units, groups and parents, and finds the parents that Intel's and AMD's group names imply.
void apply_annotations(const std::vector<Row>& annotations, std::vector<Definition>& metrics);

}  // namespace pmu
