#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/cpu_list.h"
#include "host/roots.h"
#include "host/topology.h"

namespace pmu {

inline constexpr std::array<std::string_view, 4> kConfigWordNames{"config", "config1", "config2", "config3"};

// A file of format/: the bits of one config word that a term fills, from the lowest up.
struct FormatField {
  size_t word = 0;
  uint64_t bits = 0;

  // The value spread over the bits, or nothing if it is too large for them.
  std::optional<uint64_t> spread(uint64_t value) const;
};

// Such as "config:0-7,32-35".
std::optional<FormatField> parse_format_field(std::string_view text);

// A file of events/ with its companions.
struct SysfsEvent {
  std::string name;
  std::string terms;
  std::string scale_unit;  // Its .scale and .unit, joined as in the tables.
  bool is_level = false;   // It has a .snapshot file.
};

// What all boxes of one kind of PMU have in common. The keys are in lower case.
struct PmuLayout {
  std::map<std::string, FormatField> format;
  std::map<std::string, SysfsEvent> events;
};

enum class PmuRole : uint8_t {
  core,
  software,  // The kernel's own counts: software events and tracepoints.
  per_cpu,   // Other counters that each CPU has, such as msr.
  shared,    // Counters that several CPUs share, read on the CPUs of a cpumask: uncore, power, C-states.
};

struct Pmu {
  std::string name;   // uncore_imc_3
  std::string kind;   // uncore_imc
  std::string alias;  // The kernel's second name for it.
  PmuRole role = PmuRole::per_cpu;
  uint32_t type = 0;
  CpuList cpus;            // Where to open it: online CPUs only.
  CpuList hidden_cpus;     // The rest of a shared PMU's cpumask, which the list of online CPUs leaves out.
  std::string identifier;  // What a sys/ table's Compat is matched against.
  std::string midr;        // Of an Arm core PMU's CPUs.
  int slots = 0;           // An Arm core's caps/slots.
  // Some device trees give big and little cores one PMU. It then has neither of those two.
  bool has_unlike_cores = false;
  int rotation_interval_ms = 4;
  std::shared_ptr<const PmuLayout> layout;  // Never null.
};

std::vector<Pmu> read_pmus(const Roots& roots, const CpuList& online);

// Whether a table's or a formula's name for a PMU, such as uncore_imc or "hisi_sccl,l3c", takes in the box.
bool pmu_name_covers(std::string_view pattern, std::string_view box_name);

// The finest scope at which the counts of these shared boxes can be told apart.
Scope scope_of_boxes(const Topology& topology, const std::vector<const Pmu*>& boxes);

}  // namespace pmu
