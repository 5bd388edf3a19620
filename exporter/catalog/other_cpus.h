#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace pmu {

struct TableNames {
  std::vector<std::string> metrics;  // Groups too.
  std::vector<std::string> events;
};

// The names in the tables of every CPU, to tell a name that only other CPUs have from a mistake.
class OtherCpus {
 public:
  explicit OtherCpus(std::string tables_folder) : tables_folder_(std::move(tables_folder)) {}

  bool have_metric(const std::string& name);
  // An event that a table defines, or that one of its formulas takes from sysfs.
  bool have_event(const std::string& name);

  // Slow: for suggesting a spelling.
  TableNames all_names() const;

 private:
  void remember(const TableNames& names);
  bool search(const std::string& name, const std::set<std::string>& found);

  std::string tables_folder_;
  std::set<std::string> metrics_;  // In lower case, from the files parsed so far.
  std::set<std::string> events_;
};

// The events with a hyphen in their name that some driver lists in sysfs.
std::vector<std::string> driver_event_names();
// Such as the xhci-hcd of some tracepoints.
bool is_hyphenated_subsystem(std::string_view name);

// The groups that do the job of this one on other CPUs, the closest first.
std::vector<std::string> related_names(std::string_view name);

}  // namespace pmu
