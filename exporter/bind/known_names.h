#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "bind/machine.h"
#include "bind/selection.h"

namespace pmu {

// Tells a hyphen within a name from a minus sign, for the user's formulas.
class KnownNames {
 public:
  // The machine must outlive it.
  KnownNames(const Machine& machine, const std::vector<CustomMetric>& custom);

  // Whether words with hyphens between them are one event or metric, in perf's -e syntax.
  bool is_one_name(const std::string& text) const;

 private:
  bool has(std::string_view name) const;

  const Machine& machine_;
  std::set<std::string> names_;  // In lower case. The tables' events and the generic ones are not copied.
};

}  // namespace pmu
