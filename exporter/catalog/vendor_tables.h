#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "catalog/entries.h"

namespace pmu {

enum class EventDescriptions : uint8_t { drop, keep };

struct VendorTables {
  std::vector<TableEvent> events;
  std::vector<Definition> metrics;
  std::map<std::string, std::string> group_descriptions;  // By name in lower case.
  std::vector<std::string> problems;                      // Files that are damaged or cannot be read.
  size_t digest = 0;                                      // Of the files' content.
};

// Reads the folders of one architecture below a pmu-events `arch` folder.
class TableReader {
 public:
  TableReader(std::string arch_folder, std::string architecture, EventDescriptions descriptions);

  // The folder of a CPU's tables, such as x86/skylakex, or ARCH/unknown.
  std::string model_of(const std::string& cpu_id) const;

  VendorTables read_model(const std::string& model) const;

  // What belongs to no model: the entries of sys/ tables for PMUs with these identifiers, and newer kernels'
  // metrics for every CPU.
  VendorTables read_common(const std::vector<std::string>& pmu_identifiers) const;

 private:
  void read_folder(const std::string& folder, const std::function<bool(const Row&)>& wanted,
                   VendorTables& tables) const;
  void add_entry(Row& row, VendorTables& tables) const;

  std::string arch_folder_;
  std::string architecture_;
  EventDescriptions descriptions_;
  std::map<std::string, Row> standard_rows_;  // What ArchStdEvent can name, in lower case.
  size_t standard_digest_ = 0;
};

// Every JSON file at any depth below a folder.
std::vector<std::string> find_table_files(const std::string& folder);

}  // namespace pmu
