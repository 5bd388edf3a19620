#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pmu {

// Sorted numbers with no repeats.
using CpuList = std::vector<int>;

inline constexpr int kHighestCpuNumber = 65535;

// The kernel's list syntax, such as "0-3,8". Nothing if it is malformed or passes kHighestCpuNumber.
std::optional<CpuList> parse_cpu_list(std::string_view text);
std::string format_cpu_list(const CpuList& cpus);

bool contains(const CpuList& cpus, int cpu);

}  // namespace pmu
