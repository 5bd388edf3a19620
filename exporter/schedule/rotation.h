#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "schedule/counter_model.h"

namespace pmu {

// With more, each would be counted for under 0.4% of the time.
inline constexpr size_t kMostGroups = 256;

// The groups of a rotation in which something is counted.
class Turns {
 public:
  void set(size_t group, bool counted);
  bool has(size_t group) const { return ((words_[group / 64] >> (group % 64)) & 1) != 0; }
  bool empty() const { return (words_[0] | words_[1] | words_[2] | words_[3]) == 0; }
  std::vector<size_t> groups() const;
  Turns& operator&=(const Turns& other) {
    for (size_t word = 0; word < words_.size(); ++word) words_[word] &= other.words_[word];
    return *this;
  }
  auto operator<=>(const Turns&) const = default;

  // How far an estimate from these turns strays, relative to other estimates; 0 if it has every turn.
  double variance(size_t group_count) const;

 private:
  std::array<uint64_t, 4> words_{};
  static_assert(sizeof(words_) * 8 == kMostGroups);
};

std::vector<Turns> turns_of_events(const std::vector<Members>& groups, size_t event_count);

// The variance of a formula over some events, in each of the two ways to estimate it.
struct Variances {
  double apart = 0;     // Each event from all of its copies.
  double together = 0;  // All from the groups that hold them all; infinite if there is none.
  Turns shared;
};

// `own_variances` has each event's Turns::variance.
Variances variances_of(std::span<const size_t> events, const std::vector<Turns>& turns,
                       const std::vector<double>& own_variances, size_t group_count, bool anchored);

// What the kernel makes of some groups: each tick it takes them in order until one does not fit, and then
// moves the first to the end.
struct Rotation {
  std::vector<double> shares;  // Of the time, for each group.
  int fewest_free_counters = 0;
  bool rotates = false;
};

Rotation simulate_rotation(const CounterModel& model, const std::vector<Members>& groups);

}  // namespace pmu
