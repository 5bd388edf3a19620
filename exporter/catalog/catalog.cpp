#include "catalog/catalog.h"

#include <strings.h>
#include <algorithm>
#include <set>

#include "base/text.h"
#include "catalog/amendments.h"
#include "catalog/builtin.h"

namespace pmu {
namespace {

bool name_precedes(const std::string& left, const std::string& right) {
  return strcasecmp(left.c_str(), right.c_str()) < 0;
}

template <typename Item>
void append(std::vector<Item>& to, std::vector<Item> more) {
  std::ranges::move(more, std::back_inserter(to));
}

Formula portable_formula(const Row& row, const std::string& core_pmu) {
  Formula formula;
  if (row.has("Unavailable")) {
    formula.unavailable = {Reason::not_on_this_cpu, row.text("Unavailable")};
  } else {
    formula = make_formula(row.text("MetricExpr"));
  }
  formula.core_pmu = row.has("Unit") ? row.text("Unit") : core_pmu;
  return formula;
}

}  // namespace

Catalog::Catalog(const CatalogRequest& request)
    : tables_folder_(request.tables),
      vendor_(request.vendor),
      former_names_(builtin_rows("former-names.json")) {
  add_portable_series();
  const TableReader reader(request.tables, request.architecture, request.descriptions);
  for (const auto& [core_pmu, cpu_id] : request.cpu_ids) add_model(reader, core_pmu, reader.model_of(cpu_id));
  const std::string first_model = models_.empty() ? "" : models_.begin()->second;
  add_vendor_tables(reader.read_common(request.pmu_identifiers), "", first_model);
  vocabulary_ =
      Vocabulary(builtin_rows("units.json", first_model), builtin_rows("respellings.json", first_model));

  std::ranges::stable_sort(events_, name_precedes, &TableEvent::name);
  // A few tables define a metric twice. As in perf, the first wins.
  std::set<std::tuple<Origin, std::string, std::string>> seen;
  std::erase_if(metrics_, [&](const Definition& metric) {
    return !seen.emplace(metric.origin, to_lower(metric.name), metric.core_pmu).second;
  });
}

void Catalog::add_portable_series() {
  for (const Row& row : builtin_rows("series.json")) {
    if (!row.has("MetricName")) {
      group_descriptions_[{Origin::portable, row.text("MetricGroup")}] = row.text("BriefDescription");
      continue;
    }
    Definition series{.name = row.text("MetricName"),
                      .origin = Origin::portable,
                      .groups = row.list("MetricGroup"),
                      .description = row.text("BriefDescription"),
                      .node_name = row.text("Breakdown")};
    if (row.has("Breakdown")) series.parent = "";
    metrics_.push_back(std::move(series));
  }
}

void Catalog::add_model(const TableReader& reader, const std::string& core_pmu, const std::string& model) {
  models_[core_pmu] = model;
  counter_rows_[core_pmu] = builtin_rows("counters.json", model);
  for (const Row& row : builtin_rows("portable/", model)) {
    const auto series = std::ranges::find(metrics_, row.text("MetricName"), &Definition::name);
    if (series != metrics_.end()) series->formulas.push_back(portable_formula(row, core_pmu));
  }
  VendorTables tables = reader.read_model(model);
  for (const Row& row : builtin_rows("extra-events.json", model)) {
    tables.events.push_back(event_of_row(row));
    tables.events.back().description = row.text("BriefDescription");
  }
  add_vendor_tables(std::move(tables), core_pmu, model);
}

void Catalog::add_vendor_tables(VendorTables tables, const std::string& core_pmu, const std::string& model) {
  digest_ += tables.digest;
  append(problems_, std::move(tables.problems));
  if (tables.events.empty() && tables.metrics.empty()) return;
  for (TableEvent& event : tables.events) {
    if (event.pmu.empty()) event.pmu = core_pmu;
  }
  for (Definition& metric : tables.metrics) {
    if (metric.core_pmu.empty()) metric.core_pmu = core_pmu;
  }
  const std::vector<Row> annotations = builtin_rows("annotations/", model);
  apply_corrections(builtin_rows("corrections/", model), tables.metrics);
  apply_annotations(annotations, tables.metrics);
  for (const Row& row : annotations) {
    if (row.text("CoreWide") == "1") append(core_wide_events_, row.list("EventName"));
    if (row.text("AlwaysMoves") == "1") append(moving_events_, row.list("EventName"));
  }
  append(events_, std::move(tables.events));
  append(metrics_, std::move(tables.metrics));
  for (auto& [group, description] : tables.group_descriptions) {
    group_descriptions_.try_emplace({Origin::vendor, group}, std::move(description));
  }
}

std::string Catalog::model() const {
  std::vector<std::string> known;
  for (const auto& [core_pmu, model] : models_) {
    if (!model.ends_with("/unknown")) known.push_back(model);
  }
  return join(known, "+");
}

std::span<const TableEvent> Catalog::find_events(std::string_view name) const {
  const auto first = std::ranges::lower_bound(events_, std::string(name), name_precedes, &TableEvent::name);
  const auto has_name = [&](const TableEvent& event) { return equal_ignoring_case(event.name, name); };
  return {first, std::find_if_not(first, events_.end(), has_name)};
}

EventTraits Catalog::traits_of(const std::string& event_name) const {
  return {.core_wide = matches_any_glob(core_wide_events_, event_name),
          .always_moves = matches_any_glob(moving_events_, event_name)};
}

uint32_t Catalog::listed_counters(const std::string& core_pmu) const {
  uint32_t counters = 0;
  for (const TableEvent& event : events_) {
    if (event.pmu.empty() || event.pmu == core_pmu) counters |= event.counters;
  }
  return counters;
}

std::string Catalog::describe_group(const std::string& name, Origin origin) const {
  const auto found = group_descriptions_.find({origin, to_lower(name)});
  return found == group_descriptions_.end() ? "" : found->second;
}

std::vector<std::string> Catalog::current_names(const std::string& former) const {
  for (const Row& row : former_names_) {
    if (equal_ignoring_case(row.text("Former"), former)) return row.list("Now");
  }
  return {};
}

PmuRules Catalog::rules_for(const std::string& pmu_kind, bool is_core) const {
  if (counter_rows_.empty()) return {};
  const auto own = counter_rows_.find(pmu_kind);
  std::vector<const Row*> rows;
  for (const Row& row : (own != counter_rows_.end() ? own : counter_rows_.begin())->second) {
    if (row.has("Vendor") && !row.matches("Vendor", vendor_)) continue;
    if (row.matches("Unit", is_core ? "core" : pmu_kind)) rows.push_back(&row);
  }
  return rules_of_rows(rows);
}

}  // namespace pmu
