#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "sampler/measure.h"
#include "sources/job.h"

namespace pmu {

// What `explain` prints.
struct Explanation {
  Job job;
  Host host;
  std::string table_model;  // Such as x86/skylakex; empty if the tables lack this CPU.
  Preview preview;
};

std::string explanation_text(const Explanation& explanation, size_t width);

// The pieces that the text and the JSON share.

struct PmuKind {
  std::string name;
  std::string_view role;
  size_t boxes = 0;
  CpuList cpus;
};

std::vector<PmuKind> pmu_kinds(const Host& host);
std::vector<std::string> held_capabilities(const Access& access);
// Such as cpu#1.
std::string group_name(const Plan& plan, GroupRef group);
std::vector<std::string> group_names(const Plan& plan, const PlannedMetric& metric);
std::vector<std::string> event_names(const CounterSet& set, const std::vector<size_t>& events);
std::vector<std::string> group_users(const Plan& plan, GroupRef group);

}  // namespace pmu
