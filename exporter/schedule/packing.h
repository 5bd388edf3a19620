#pragma once

#include <optional>
#include <vector>

#include "schedule/counter_model.h"
#include "schedule/rotation.h"

namespace pmu {

// The events of one metric on one kind of PMU, sorted.
using Demand = std::vector<size_t>;

struct Packing {
  std::vector<Members> groups;  // In the order of rotation.
  std::vector<size_t> anchors;
  Rotation rotation;
};

enum class Effort : uint8_t {
  fewest_descriptors,  // Each event once.
  fewest_groups,       // The groups of least_error, before their events are arranged.
  least_error,
};

// Lays the demands' events, each of which fits alone, out in groups. `anchors` are the events that may serve
// as such, the best first. Nothing if that takes too many groups, or cannot keep the spare counters free.
std::optional<Packing> pack(const CounterModel& model, const std::vector<Demand>& demands,
                            const std::vector<size_t>& anchors, Effort effort);

}  // namespace pmu
