#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "catalog/counter_rules.h"
#include "catalog/cpu_model.h"
#include "catalog/entries.h"
#include "catalog/naming.h"
#include "catalog/vendor_tables.h"

namespace pmu {

struct CatalogRequest {
  std::string tables;  // An `arch` folder of pmu-events; empty for none.
  std::string architecture;
  std::string vendor;
  // The CPU id under the key "". Where the core types have ids of their own, each under its PMU's name.
  std::map<std::string, std::string> cpu_ids;
  std::vector<std::string> core_pmus;
  std::vector<std::string> pmu_identifiers;
  EventDescriptions descriptions = EventDescriptions::drop;
};

struct EventTraits {
  bool core_wide = false;
  bool always_moves = false;
  bool moves_with_work = false;
  bool may_stay_zero = false;
};

// The vendor's tables for one machine, with what events/ adds to them.
class Catalog {
 public:
  explicit Catalog(const CatalogRequest& request);

  // The folder of this CPU's tables, such as x86/skylakex; empty if there is none.
  std::string model() const;
  const std::string& tables_folder() const { return tables_folder_; }
  const std::vector<std::string>& problems() const { return problems_; }
  // Changes with the content of the tables.
  size_t digest() const { return digest_; }

  // Sorted by name.
  const std::vector<TableEvent>& events() const { return events_; }
  std::span<const TableEvent> find_events(std::string_view name) const;
  EventTraits traits_of(const std::string& event_name) const;
  // All general counters that the table's events for a core PMU name.
  uint32_t listed_counters(const std::string& core_pmu) const;

  // Portable ones first.
  const std::vector<Definition>& metrics() const { return metrics_; }
  std::string describe_group(const std::string& name, Origin origin) const;
  // Today's names for one of perf's former ones, the likeliest first.
  static std::vector<std::string> current_names(const std::string& former);

  // `sysfs_events` are the PMU's, each as NAME:TERMS.
  PmuRules rules_for(const std::string& pmu_kind, bool is_core,
                     const std::vector<std::string>& sysfs_events = {}) const;
  // The pipeline slots of a cycle, where the CPU's identity tells them; else 0.
  int slots_of(const std::string& core_pmu) const { return core_type(core_pmu).slots; }
  const Vocabulary& vocabulary() const { return vocabulary_; }

 private:
  void add_portable_series();
  void add_vendor_tables(const CatalogRequest& request);
  void add_amended(VendorTables tables, const std::string& core_pmu, const CpuModel& model,
                   const std::vector<Row>& annotations);
  void add_encodings(const std::vector<std::string>& core_pmus);
  // For a PMU that is no core type, the first.
  const CpuModel& core_type(const std::string& pmu) const;

  std::string tables_folder_;
  std::map<std::string, CpuModel> core_types_;  // By PMU, or under "" if there is only one.
  std::vector<std::string> model_folders_;
  std::vector<std::string> problems_;
  size_t digest_ = 0;
  std::vector<TableEvent> events_;
  std::vector<Definition> metrics_;
  std::map<std::pair<Origin, std::string>, std::string> group_descriptions_;
  std::vector<std::string> core_wide_events_;  // Globs.
  std::vector<std::string> moving_events_;
  std::vector<std::string> working_events_;
  std::vector<std::string> quiet_events_;
  std::vector<Row> counter_rows_;
  Vocabulary vocabulary_;
};

}  // namespace pmu
