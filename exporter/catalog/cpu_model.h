#pragma once

#include <string>
#include <vector>

#include "catalog/rows.h"

namespace pmu {

// One type of core, as far as events/cpus.json knows it. It owes nothing to the vendors' tables.
struct CpuModel {
  std::string vendor;
  std::vector<std::string> names;  // Its model, such as x86/skylakex or x86/unknown, and its traits.
  int slots = 0;                   // In a cycle; 0 if unknown.

  // By the row's `Vendor` and `Models`.
  bool is_meant_by(const Row& row) const;
  std::vector<Row> own_rows(const std::vector<Row>& rows) const;
};

struct CoreIdentity {
  std::string architecture;
  std::string vendor;
  std::string cpu_id;
  std::string core_pmu;  // Tells the core types of an Intel hybrid apart, which share their id.
};

// By the first of the rows of events/cpus.json that has its id.
CpuModel identify_cpu(const std::vector<Row>& known_cpus, const CoreIdentity& core);

}  // namespace pmu
