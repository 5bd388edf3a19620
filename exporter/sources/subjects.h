#pragma once

#include "model/subject.h"

namespace pmu {

inline constexpr Subject kCgroups{.series_prefix = "pmu_cgroup_", .row_name = "cgroup", .fills_cpus = false};
inline constexpr Subject kTasks{.fills_cpus = false, .follows_tasks = true};

}  // namespace pmu
