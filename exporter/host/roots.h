#pragma once

#include <string>

namespace pmu {

// Where the kernel's file systems are mounted.
struct Roots {
  std::string sysfs = "/sys";
  std::string procfs = "/proc";

  bool operator==(const Roots&) const = default;
};

}  // namespace pmu
