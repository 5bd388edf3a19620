#pragma once

#include <optional>
#include <string>

#include "host/roots.h"

namespace pmu {

struct Identity {
  std::string architecture;  // As the tables' folders are named: x86, arm64, powerpc, s390 or riscv.
  std::string cpu_id;        // What mapfile.csv is matched against, such as GenuineIntel-6-55-4.
  std::string vendor;
  std::string model_name;
  bool virtual_machine = false;
  std::optional<double> tsc_hertz;  // Half of an x86 CPU's bogomips.
};

// The architecture is told from the files, not from how the program was built.
Identity read_identity(const Roots& roots, int first_online_cpu);

// An Arm CPU's MIDR_EL1, which differs between the core types of one machine; empty elsewhere.
std::string read_midr(const Roots& roots, int cpu);

}  // namespace pmu
