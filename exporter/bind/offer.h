#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bind/machine.h"
#include "bind/selection.h"
#include "model/reason.h"

namespace pmu {

// What a machine offers, judged from its tables and sysfs without opening a counter.

struct MetricOffer {
  std::string name;
  std::string series;
  std::string core_type;  // Only on a hybrid CPU.
  std::string description;
  std::vector<std::string> groups;
  bool portable = false;
  std::optional<Unavailable> unavailable;
};

struct GroupOffer {
  std::string name;
  std::string description;
  bool portable = false;
  size_t metrics = 0;
  size_t available_metrics = 0;
};

struct EventOffer {
  std::string name;
  std::string pmu;
  std::string terms;
  std::string description;
  std::optional<Unavailable> unavailable;
};

// Portable ones come first.
std::vector<MetricOffer> offered_metrics(const Machine& machine);
std::vector<GroupOffer> offered_groups(const Machine& machine);
// Descriptions are there if the machine was read with EventDescriptions::keep.
std::vector<EventOffer> offered_events(const Machine& machine);

}  // namespace pmu
