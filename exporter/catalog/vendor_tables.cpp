#include "catalog/vendor_tables.h"

#include <algorithm>
#include <cerrno>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "catalog/mapfile.h"

namespace pmu {
namespace {

std::vector<std::string> json_files_in(const std::string& folder) {
  std::vector<std::string> paths;
  const std::string prefix = folder + "/";
  for (const std::string& name : list_folder(folder)) {
    if (name.ends_with(".json")) paths.push_back(prefix + name);
  }
  return paths;
}

// The folder and all below it. Tables nest four deep; the bound stops a loop of links.
std::vector<std::string> folders_below(const std::string& folder, int depth_left = 5) {
  std::vector<std::string> folders{folder};
  if (depth_left == 0) return folders;
  const std::string prefix = folder + "/";
  for (const std::string& name : list_folder(folder)) {
    if (name.find('.') != std::string::npos) continue;
    std::ranges::move(folders_below(prefix + name, depth_left - 1), std::back_inserter(folders));
  }
  return folders;
}

std::optional<std::string> visit_file(const std::string& path, const std::function<void(Row&)>& visit,
                                      size_t& digest) {
  const std::optional<std::string> content = read_file(path);
  digest += std::hash<std::optional<std::string>>()(content);
  const std::optional<std::string> problem = content ? for_each_row(*content, visit) : error_text(errno);
  if (!problem) return std::nullopt;
  return path + ": " + *problem;
}

}  // namespace

TableReader::TableReader(std::string arch_folder, std::string architecture, EventDescriptions descriptions)
    : arch_folder_(std::move(arch_folder)),
      architecture_(std::move(architecture)),
      descriptions_(descriptions) {
  if (arch_folder_.empty()) return;
  // A damaged file here shows later, in the rows that name what it should have held.
  for (const std::string& path : json_files_in(arch_folder_ + "/" + architecture_)) {
    visit_file(
        path,
        [&](Row& row) {
          standard_rows_.emplace(to_lower(row.text(row.has("EventName") ? "EventName" : "MetricName")), row);
        },
        standard_digest_);
  }
}

std::string TableReader::model_of(const std::string& cpu_id) const {
  const auto mapfile =
      arch_folder_.empty() ? std::nullopt : read_file(arch_folder_ + "/" + architecture_ + "/mapfile.csv");
  return architecture_ + "/" + find_model(mapfile.value_or(""), architecture_, cpu_id).value_or("unknown");
}

VendorTables TableReader::read_model(const std::string& model) const {
  VendorTables tables{.digest = standard_digest_};
  if (!arch_folder_.empty()) read_folder(arch_folder_ + "/" + model, [](const Row&) { return true; }, tables);
  return tables;
}

VendorTables TableReader::read_common(const std::vector<std::string>& pmu_identifiers) const {
  VendorTables tables;
  if (arch_folder_.empty()) return tables;
  const auto is_metric = [](const Row& row) { return row.has("MetricName"); };
  read_folder(arch_folder_ + "/common/common", is_metric, tables);
  if (pmu_identifiers.empty()) return tables;

  const auto is_present = [&](const Row& row) {
    return std::ranges::any_of(pmu_identifiers, [&](const std::string& identifier) {
      return matches_whole(row.text("Compat"), identifier);
    });
  };
  for (const std::string& folder : folders_below(arch_folder_ + "/" + architecture_)) {
    if (folder.ends_with("/sys")) read_folder(folder, is_present, tables);
  }
  return tables;
}

void TableReader::read_folder(const std::string& folder, const std::function<bool(const Row&)>& wanted,
                              VendorTables& tables) const {
  const std::function<void(Row&)> add_descriptions = [&](Row& row) {
    for (const auto& [group, description] : row.fields())
      tables.group_descriptions[to_lower(group)] = description;
  };
  const std::function<void(Row&)> add_if_wanted = [&](Row& row) {
    if (wanted(row)) add_entry(row, tables);
  };
  for (const std::string& path : json_files_in(folder)) {
    const auto problem = visit_file(
        path, path.ends_with("metricgroups.json") ? add_descriptions : add_if_wanted, tables.digest);
    if (problem) tables.problems.push_back(*problem);
  }
}

void TableReader::add_entry(Row& row, VendorTables& tables) const {
  const Row* encoding = &row;
  if (row.has("ArchStdEvent")) {
    const auto standard = standard_rows_.find(to_lower(row.text("ArchStdEvent")));
    if (standard == standard_rows_.end()) {
      tables.problems.push_back("no standard event or metric " + row.text("ArchStdEvent"));
      return;
    }
    encoding = &standard->second;
    row.inherit(*encoding);
  }
  if (row.has("EventName")) {
    TableEvent event = event_of_row(row);
    if (encoding != &row) event.terms = event_of_row(*encoding).terms;
    if (descriptions_ == EventDescriptions::keep) {
      event.description = row.text(row.has("BriefDescription") ? "BriefDescription" : "PublicDescription");
    }
    tables.events.push_back(std::move(event));
  }
  if (!row.text("MetricName").empty()) tables.metrics.push_back(metric_of_row(row));
}

std::vector<std::string> find_table_files(const std::string& folder) {
  std::vector<std::string> paths;
  if (folder.empty()) return paths;
  for (const std::string& below : folders_below(folder)) {
    std::ranges::move(json_files_in(below), std::back_inserter(paths));
  }
  return paths;
}

}  // namespace pmu
