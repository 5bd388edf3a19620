#include "catalog/catalog.h"

#include <strings.h>
#include <algorithm>
#include <set>

#include "base/text.h"
#include "catalog/amendments.h"
#include "catalog/builtin.h"
#include "catalog/portable_series.h"

namespace pmu {
namespace {

bool name_precedes(const std::string& left, const std::string& right) {
  return strcasecmp(left.c_str(), right.c_str()) < 0;
}

template <typename Item>
void append(std::vector<Item>& to, std::vector<Item> more) {
  std::ranges::move(more, std::back_inserter(to));
}

std::map<std::string, CpuModel> identify_core_types(const CatalogRequest& request) {
  const std::vector<Row> known_cpus = builtin_rows("cpus.json");
  const auto identify = [&](const std::string& core_pmu) {
    auto cpu_id = request.cpu_ids.find(core_pmu);
    if (cpu_id == request.cpu_ids.end()) cpu_id = request.cpu_ids.find("");
    return identify_cpu(known_cpus, {.architecture = request.architecture,
                                     .vendor = request.vendor,
                                     .cpu_id = cpu_id == request.cpu_ids.end() ? "" : cpu_id->second,
                                     .core_pmu = core_pmu});
  };
  if (request.core_pmus.size() < 2) return {{"", identify(join(request.core_pmus, ""))}};
  std::map<std::string, CpuModel> core_types;
  for (const std::string& core_pmu : request.core_pmus) core_types[core_pmu] = identify(core_pmu);
  return core_types;
}

}  // namespace

Catalog::Catalog(const CatalogRequest& request)
    : tables_folder_(request.tables),
      core_types_(identify_core_types(request)),
      counter_rows_(builtin_rows("counters.json")) {
  add_portable_series();
  add_vendor_tables(request);
  add_encodings(request.core_pmus);
  vocabulary_ = Vocabulary(core_type("").own_rows(builtin_rows("units.json")),
                           core_type("").own_rows(builtin_rows("respellings.json")));

  std::ranges::stable_sort(events_, name_precedes, &TableEvent::name);
  // A few tables define a metric twice. As in perf, the first wins.
  std::set<std::tuple<Origin, std::string, std::string>> seen;
  std::erase_if(metrics_, [&](const Definition& metric) {
    return !seen.emplace(metric.origin, to_lower(metric.name), metric.core_pmu).second;
  });
}

void Catalog::add_portable_series() {
  const std::vector<Row> rows = builtin_rows("series.json");
  metrics_ = define_portable_series(rows, core_types_);
  for (const Row& row : rows) {
    if (row.has("MetricName")) continue;
    group_descriptions_[{Origin::portable, row.text("MetricGroup")}] = row.text("BriefDescription");
  }
}

void Catalog::add_vendor_tables(const CatalogRequest& request) {
  const TableReader reader(request.tables, request.architecture, request.descriptions);
  const std::vector<Row> annotations = builtin_rows("annotations/");
  for (const auto& [core_pmu, cpu_id] : request.cpu_ids) {
    const std::string folder = reader.model_of(cpu_id);
    if (!folder.ends_with("/unknown")) model_folders_.push_back(folder);
    // What is wrong with a table is wrong for any CPU that it is used for, also one that we don't know.
    CpuModel model = core_type(core_pmu);
    model.names.push_back(folder);
    const std::vector<Row> own_annotations = model.own_rows(annotations);
    add_amended(reader.read_model(folder), core_pmu, model, own_annotations);
    for (const Row& row : own_annotations) {
      if (row.text("CoreWide") == "1") append(core_wide_events_, row.list("EventName"));
      if (row.text("AlwaysMoves") == "1") append(moving_events_, row.list("EventName"));
      if (row.text("MovesWithWork") == "1") append(working_events_, row.list("EventName"));
      if (row.text("MayStayZero") == "1") append(quiet_events_, row.list("EventName"));
    }
  }
  const CpuModel& first = core_type("");
  add_amended(reader.read_common(request.pmu_identifiers), "", first, first.own_rows(annotations));
}

void Catalog::add_amended(VendorTables tables, const std::string& core_pmu, const CpuModel& model,
                          const std::vector<Row>& annotations) {
  digest_ += tables.digest;
  append(problems_, std::move(tables.problems));
  if (tables.events.empty() && tables.metrics.empty()) return;
  for (TableEvent& event : tables.events) {
    if (event.pmu.empty()) event.pmu = core_pmu;
  }
  for (Definition& metric : tables.metrics) {
    if (metric.core_pmu.empty()) metric.core_pmu = core_pmu;
  }
  apply_corrections(model.own_rows(builtin_rows("corrections/")), tables.metrics);
  apply_annotations(annotations, tables.metrics);
  append(events_, std::move(tables.events));
  append(metrics_, std::move(tables.metrics));
  for (auto& [group, description] : tables.group_descriptions) {
    group_descriptions_.try_emplace({Origin::vendor, group}, std::move(description));
  }
}

void Catalog::add_encodings(const std::vector<std::string>& core_pmus) {
  const std::vector<Row> encodings = builtin_rows("encodings/");
  // A hybrid's tables name the core type even where the kernel offers only one.
  const bool is_lone_hybrid_core = core_pmus.size() == 1 && core_pmus.front().starts_with("cpu_");
  for (const auto& [core_pmu, model] : core_types_) {
    for (const Row& row : model.own_rows(encodings))
      apply_encoding(row, is_lone_hybrid_core ? core_pmus.front() : core_pmu, events_, metrics_);
  }
}

const CpuModel& Catalog::core_type(const std::string& pmu) const {
  const auto own = core_types_.find(pmu);
  return (own != core_types_.end() ? own : core_types_.begin())->second;
}

std::string Catalog::model() const {
  return join(model_folders_, "+");
}

std::span<const TableEvent> Catalog::find_events(std::string_view name) const {
  const auto first = std::ranges::lower_bound(events_, std::string(name), name_precedes, &TableEvent::name);
  const auto has_name = [&](const TableEvent& event) { return equal_ignoring_case(event.name, name); };
  return {first, std::find_if_not(first, events_.end(), has_name)};
}

EventTraits Catalog::traits_of(const std::string& event_name) const {
  return {.core_wide = matches_any_glob(core_wide_events_, event_name),
          .always_moves = matches_any_glob(moving_events_, event_name),
          .moves_with_work = matches_any_glob(working_events_, event_name),
          .may_stay_zero = matches_any_glob(quiet_events_, event_name)};
}

uint32_t Catalog::listed_counters(const std::string& core_pmu) const {
  uint32_t counters = 0;
  for (const TableEvent& event : events_) {
    if (!event.is_builtin && (event.pmu.empty() || event.pmu == core_pmu)) counters |= event.counters;
  }
  return counters;
}

std::string Catalog::describe_group(const std::string& name, Origin origin) const {
  const auto found = group_descriptions_.find({origin, to_lower(name)});
  return found == group_descriptions_.end() ? "" : found->second;
}

std::vector<std::string> Catalog::current_names(const std::string& former) {
  // Few configs need them, so they are read at the first use.
  static const std::vector<Row> kFormerNames = builtin_rows("former-names.json");
  for (const Row& row : kFormerNames) {
    if (equal_ignoring_case(row.text("Former"), former)) return row.list("Now");
  }
  return {};
}

PmuRules Catalog::rules_for(const std::string& pmu_kind, bool is_core,
                            const std::vector<std::string>& sysfs_events) const {
  const CpuModel& model = core_type(pmu_kind);
  std::vector<const Row*> rows;
  for (const Row& row : counter_rows_) {
    if (row.has("SysfsEvent") && std::ranges::count(sysfs_events, row.text("SysfsEvent")) == 0) continue;
    if (model.is_meant_by(row) && row.matches("Unit", is_core ? "core" : pmu_kind)) rows.push_back(&row);
  }
  return rules_of_rows(rows);
}

}  // namespace pmu
