#include "catalog/portable_series.h"

#include "base/text.h"
#include "catalog/builtin.h"

namespace pmu {
namespace {

Definition series_of_row(const Row& row) {
  Definition series{
      .name = row.text("MetricName"),
      .origin = Origin::portable,
      .groups = row.list("MetricGroup"),
      .description = row.text("BriefDescription"),
      .highest = row.text("MetricName").ends_with("_ratio") ? 1 : parse_double(row.text("Highest")),
      .node_name = row.text("Breakdown")};
  if (row.has("Breakdown")) series.parent = "";
  return series;
}

Formula formula_of_row(const Row& row, const std::string& core_pmu) {
  Formula formula;
  if (row.has("Unavailable")) {
    formula.unavailable = {Reason::not_on_this_cpu, row.text("Unavailable")};
  } else {
    formula = make_formula(row.text("MetricExpr"));
  }
  formula.core_pmu = core_pmu;
  formula.needs_second_socket = row.has("BetweenSockets");
  return formula;
}

// Returns whether any row is about the series.
bool add_formulas(const std::vector<Row>& rows, const std::string& core_pmu, Definition& series) {
  const size_t before = series.formulas.size();
  for (const Row& row : rows) {
    if (row.matches("MetricName", series.name)) series.formulas.push_back(formula_of_row(row, core_pmu));
  }
  return series.formulas.size() > before;
}

}  // namespace

std::vector<Definition> define_portable_series(const std::vector<Row>& series_rows,
                                               const std::map<std::string, CpuModel>& core_types) {
  std::vector<Definition> all_series;
  for (const Row& row : series_rows) {
    if (row.has("MetricName")) all_series.push_back(series_of_row(row));
  }
  const std::vector<Row> portable_rows = builtin_rows("portable/");
  const std::vector<Row> generic_rows = builtin_rows("generic.json");
  for (const auto& [core_pmu, model] : core_types) {
    const std::vector<Row> own = model.own_rows(portable_rows);
    const std::vector<Row> generic = model.own_rows(generic_rows);
    // A CPU has formulas of its own because the generic ones are wrong for it, so those are no fallback.
    for (Definition& series : all_series) {
      if (!add_formulas(own, core_pmu, series)) add_formulas(generic, core_pmu, series);
    }
  }
  return all_series;
}

}  // namespace pmu
