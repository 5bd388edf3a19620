#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "catalog/rows.h"
#include "formula/expression.h"
#include "model/reason.h"

namespace pmu {

struct TableEvent {
  std::string name;
  std::string pmu;     // A name that covers its boxes; empty for any core PMU.
  std::string compat;  // What a box's identifier must match, in a sys/ table.
  std::string terms;   // Such as "event=0x3c,any=1".
  std::string scale_unit;
  std::string description;
  uint32_t counters = 0;  // The general counters that it may use, as bits; 0 if the table does not say.
  std::optional<double> retire_latency;
  bool is_builtin = false;  // Its encoding is from events/encodings.
};

struct Formula {
  std::string text;
  std::string core_pmu;  // If it holds for one core type only.
  Expression expression;
  std::optional<Unavailable> unavailable;  // Set if there is no expression.
  bool needs_second_socket = false;
};

enum class Origin : uint8_t { portable, vendor, custom };

// A metric, before it meets a machine.
struct Definition {
  std::string name;
  Origin origin = Origin::vendor;
  std::string core_pmu;           // The core type that a hybrid CPU's vendor metric is for.
  std::vector<Formula> formulas;  // The first that a machine can count is used.
  std::string threshold;
  std::vector<std::string> groups;
  std::string description;
  std::string scale_unit;
  std::optional<double> highest;  // No working counters give a portable series more.
  bool repeats_per_chip = false;  // Whether a ? in its events stands for each chip, not each core.

  std::string correction;            // Why we depart from the table.
  bool corrects_only_scale = false;  // Then the metrics that refer to it are not affected.
  std::string vendor_formula;        // What the table has, if we replaced it.

  std::optional<std::string> parent;  // Set for a node of a breakdown; empty at level 1.
  std::string node_name;              // In the breakdown, if it is not `name`.
  std::string breakdown = "ratio";
};

// A formula that cannot be parsed is kept, as unavailable.
Formula make_formula(const std::string& text, const NameTest& is_one_name = {});

// The kernel's name for a table's Unit; empty for "any core PMU".
std::string pmu_of_unit(const std::string& unit);

TableEvent event_of_row(const Row& row);
Definition metric_of_row(const Row& row);

}  // namespace pmu
