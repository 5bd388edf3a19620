#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "host/topology.h"

namespace pmu {

// An entry of `groups:` or `events:`.
struct Choice {
  std::string name;
  std::optional<Scope> scope;
  std::string origin;  // Where the user wrote it, for messages: "FILE:LINE" or "--groups".
};

// An entry of `metrics:`.
struct CustomMetric {
  std::string name;
  std::string expr;
  std::string unit;
  std::string help;
  std::optional<Scope> scope;
  std::string origin;
};

// What the user asked to have measured.
struct Selection {
  std::vector<Choice> groups;
  std::vector<Choice> events;
  std::vector<CustomMetric> metrics;
  std::vector<Choice> cgroup_groups;  // Empty unless cgroups are on.
  Scope scope = Scope::socket;
  CpuList exclude_cpus;
  std::optional<int> spare_counters;
  std::chrono::nanoseconds interval = std::chrono::seconds(15);
};

}  // namespace pmu
