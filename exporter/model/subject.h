#pragma once

#include <cstdint>

namespace pmu {

// Whose activity is counted.
enum class Subject : uint8_t { host, cgroups, command };

}  // namespace pmu
