#include "schedule/rotation.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace pmu {
namespace {

// A CPU's load stays alike for some ticks. So the variance of looking at it every n ticks grows with n
// squared at first, and in step with n once the looks are independent.
// This table has that variance times n, since a gap stands for n ticks of the rotation.
constexpr auto kCostOfGap = [] {
  constexpr double kMemoryTicks = 12;
  std::array<double, kMostGroups + 1> costs{};
  for (size_t ticks = 1; ticks < costs.size(); ++ticks) {
    const auto gap = static_cast<double>(ticks);
    costs.at(ticks) = gap * (gap * gap - 1) / (1 + gap / kMemoryTicks);
  }
  return costs;
}();

// Events of one group see the same moments, so what moves them together cancels in a ratio. An anchor
// cancels the load, which is most of that.
constexpr double kApartWithAnchor = 1.5;
constexpr double kApartWithoutAnchor = 10;

}  // namespace

void Turns::set(size_t group, bool counted) {
  const uint64_t bit = uint64_t{1} << (group % 64);
  words_[group / 64] = counted ? words_[group / 64] | bit : words_[group / 64] & ~bit;
}

std::vector<size_t> Turns::groups() const {
  std::vector<size_t> groups;
  for (size_t group = 0; group < kMostGroups; ++group) {
    if (has(group)) groups.push_back(group);
  }
  return groups;
}

double Turns::variance(size_t group_count) const {
  size_t first = kMostGroups;
  size_t previous = 0;
  double sum = 0;
  for (size_t word = 0; word * 64 < group_count; ++word) {
    for (uint64_t left = words_[word]; left != 0; left &= left - 1) {
      const size_t group = word * 64 + std::countr_zero(left);
      if (first == kMostGroups) first = previous = group;
      sum += kCostOfGap[group - previous];
      previous = group;
    }
  }
  if (first == kMostGroups) return std::numeric_limits<double>::infinity();
  return (sum + kCostOfGap[first + group_count - previous]) / static_cast<double>(group_count);
}

std::vector<Turns> turns_of_events(const std::vector<Members>& groups, size_t event_count) {
  std::vector<Turns> turns(event_count);
  for (size_t group = 0; group < groups.size(); ++group) {
    for (const size_t event : groups[group]) turns[event].set(group, true);
  }
  return turns;
}

Variances variances_of(std::span<const size_t> events, const std::vector<Turns>& turns,
                       const std::vector<double>& own_variances, size_t group_count, bool anchored) {
  Variances variances{.shared = turns[events.front()]};
  for (const size_t event : events) {
    variances.apart += own_variances[event];
    variances.shared &= turns[event];
  }
  variances.apart *= anchored ? kApartWithAnchor : kApartWithoutAnchor;
  variances.together = events.size() == 1
                           ? variances.apart
                           : static_cast<double>(events.size()) * variances.shared.variance(group_count);
  return variances;
}

Rotation simulate_rotation(const CounterModel& model, const std::vector<Members>& groups) {
  const size_t count = groups.size();
  Rotation rotation{.shares = std::vector<double>(count), .fewest_free_counters = model.general_counters()};
  for (size_t head = 0; head < count; ++head) {
    Members running;
    for (size_t offset = 0; offset < count; ++offset) {
      const size_t group = (head + offset) % count;
      running.insert(running.end(), groups[group].begin(), groups[group].end());
      if (!model.run_together(running, 0)) {
        running.resize(running.size() - groups[group].size());
        rotation.rotates = true;
        break;
      }
      rotation.shares[group] += 1;
    }
    rotation.fewest_free_counters = std::min(rotation.fewest_free_counters, model.counters_left(running));
  }
  for (double& share : rotation.shares) share /= static_cast<double>(count);
  return rotation;
}

}  // namespace pmu
