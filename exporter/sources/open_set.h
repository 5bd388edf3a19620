#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/readings.h"
#include "plan/plan.h"
#include "sources/kernel.h"

namespace pmu {

struct OpenFailure {
  size_t target = 0;
  size_t group = 0;
  int error = 0;
};

class OpenSet;
// Plans that have a set in common share it, so that it keeps counting from one to the next.
using OpenSets = std::vector<std::shared_ptr<OpenSet>>;

// Every group of a counter set, open on every target, and what they have counted in the running window.
class OpenSet {
 public:
  // Nothing counts yet. With a `task`, the groups follow it from its exec on. The kernel must outlive it.
  OpenSet(const Kernel& kernel, CounterSet set, pid_t task);

  const CounterSet& set() const { return set_; }
  // The first group that was refused, unless its CPU has just gone offline.
  const std::optional<OpenFailure>& failure() const { return failure_; }
  // Fewer than the set has, where one was refused.
  const std::vector<std::unique_ptr<OpenGroup>>& groups_on(size_t target) const { return groups_[target]; }
  size_t descriptors() const { return descriptors_; }
  size_t groups() const;
  uint64_t reopenings() const { return reopenings_; }

  // Target by target it stops the `replaced` sets and starts in their place, so that no count falls between.
  void start(Duration now, const OpenSets& replaced);
  // Does nothing if the set lacks the target.
  void set_enabled(const Target& target, bool enabled);
  // All of the target's groups, since the kernel rotates them in the order of their opening.
  void reopen(size_t target);

  // Adds to the table, with one system call for each group.
  void read(Duration now);
  void begin_window(Duration now);
  ReadingTable& table() { return table_; }

 private:
  std::optional<OpenFailure> open(size_t target);
  void set_enabled(size_t target, bool enabled);

  const Kernel& kernel_;
  CounterSet set_;
  pid_t task_;
  std::vector<std::vector<std::unique_ptr<OpenGroup>>> groups_;  // By target.
  std::optional<OpenFailure> failure_;
  size_t descriptors_ = 0;
  uint64_t reopenings_ = 0;
  ReadingTable table_;
  Duration counted_since_{0};
};

}  // namespace pmu
