#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "host/topology.h"
#include "model/subject.h"

namespace pmu {

// An entry of `groups:` or `events:`.
struct Choice {
  std::string name;
  std::optional<Scope> scope;
  std::string origin;  // Where the user wrote it, for messages: "FILE:LINE" or "--groups".

  bool operator==(const Choice& other) const { return name == other.name && scope == other.scope; }
};

// An entry of `metrics:`.
struct CustomMetric {
  std::string name;
  std::string expr;
  std::string unit;
  std::string help;
  std::optional<Scope> scope;
  std::string origin;

  bool operator==(const CustomMetric& other) const {
    return name == other.name && expr == other.expr && unit == other.unit && help == other.help &&
           scope == other.scope;
  }
};

// Groups that are published for one more subject, from the same counters.
struct OtherSubject {
  Subject subject;
  std::vector<Choice> groups;
  size_t most_rows = 0;

  bool operator==(const OtherSubject&) const = default;
};

// What the user asked to have measured. Where it was written makes no difference to equality.
struct Selection {
  std::vector<Choice> groups;
  std::vector<Choice> events;
  std::vector<CustomMetric> metrics;
  Subject subject;  // Of these three.
  std::vector<OtherSubject> other_subjects;
  Scope scope = Scope::socket;
  CpuList exclude_cpus;
  std::optional<int> spare_counters;
  std::chrono::nanoseconds interval = std::chrono::seconds(15);

  bool operator==(const Selection&) const = default;
};

}  // namespace pmu
