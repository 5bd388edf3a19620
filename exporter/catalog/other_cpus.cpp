#include "catalog/other_cpus.h"

#include <algorithm>
#include <cstring>

#include "base/files.h"
#include "base/text.h"
#include "catalog/builtin.h"
#include "catalog/vendor_tables.h"

namespace pmu {
namespace {

void add_names(const Row& row, TableNames& names) {
  if (row.has("EventName")) names.events.push_back(row.text("EventName"));
  if (row.has("MetricName")) names.metrics.push_back(row.text("MetricName"));
  if (row.has("Former")) names.metrics.push_back(row.text("Former"));
  for (std::string& group : row.list("MetricGroup")) names.metrics.push_back(std::move(group));
  // The names of sysfs events, unlike the tables' own, have hyphens: cycles\-t, topdown\-retiring.
  if (row.text("MetricExpr").find("\\-") == std::string::npos) return;
  for (const Symbol& symbol : make_formula(row.text("MetricExpr")).expression.symbols) {
    if (symbol.text.find('-') != std::string::npos) names.events.push_back(symbol.text);
  }
}

std::vector<std::string> listed_names(std::string_view key) {
  std::vector<std::string> names;
  for (const Row& row : builtin_rows("names.json"))
    std::ranges::move(row.list(key), std::back_inserter(names));
  return names;
}

// The annotations name metrics by globs, so only their groups are taken.
TableNames builtin_names() {
  TableNames names{.events = driver_event_names()};
  for (const char* file : {"former-names.json", "encodings/"}) {
    for (const Row& row : builtin_rows(file)) add_names(row, names);
  }
  for (const Row& row : builtin_rows("annotations/")) {
    for (std::string& group : row.list("MetricGroup")) names.metrics.push_back(std::move(group));
  }
  return names;
}

}  // namespace

void OtherCpus::remember(const TableNames& names) {
  for (const std::string& metric : names.metrics) metrics_.insert(to_lower(metric));
  for (const std::string& event : names.events) events_.insert(to_lower(event));
}

bool OtherCpus::have_metric(const std::string& name) {
  return search(to_lower(name), metrics_);
}

bool OtherCpus::have_event(const std::string& name) {
  return search(to_lower(name), events_);
}

// Parsing all tables takes ten times as long as finding the few files that hold the name's letters.
bool OtherCpus::search(const std::string& name, const std::set<std::string>& found) {
  if (metrics_.empty()) remember(builtin_names());
  if (found.contains(name)) return true;
  const std::string letters = name.substr(0, name.find('-'));
  for (const std::string& path : find_table_files(tables_folder_)) {
    const std::string content = read_file(path).value_or("");
    if (strcasestr(content.c_str(), letters.c_str()) == nullptr) continue;
    TableNames names;
    for_each_row(content, [&](Row& row) { add_names(row, names); });
    remember(names);
    if (found.contains(name)) return true;
  }
  return false;
}

TableNames OtherCpus::all_names() const {
  TableNames names = builtin_names();
  for (const std::string& path : find_table_files(tables_folder_)) {
    for_each_row(read_file(path).value_or(""), [&](Row& row) { add_names(row, names); });
  }
  return names;
}

std::vector<std::string> driver_event_names() {
  return listed_names("DriverEvents");
}

bool is_hyphenated_subsystem(std::string_view name) {
  static const std::vector<std::string> kSubsystems = listed_names("Subsystems");
  return std::ranges::count(kSubsystems, to_lower(name)) > 0;
}

std::vector<std::string> related_names(std::string_view name) {
  for (const Row& row : builtin_rows("names.json")) {
    std::vector<std::string> names = row.list("Related");
    if (std::erase_if(names, [&](const std::string& other) { return equal_ignoring_case(other, name); }) > 0)
      return names;
  }
  return {};
}

}  // namespace pmu
