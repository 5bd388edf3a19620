#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "plan/candidates.h"
#include "schedule/packing.h"

namespace pmu {

// Where one of the binder's events is counted.
struct EventSlot {
  size_t set = 0;
  size_t event = 0;
};

struct Allocation {
  std::vector<CounterSet> sets;
  std::map<size_t, EventSlot> slots;  // By the binder's index.
};

// Gives counters to candidates.
class Allocator {
 public:
  // All must outlive it.
  Allocator(const Machine& machine, const KernelFacts& facts, const Binder& binder,
            const Selection& selection, const PlanOptions& options, int spare_counters);

  // Serves as many as fit, the earlier ones first, and marks the others unavailable.
  Allocation allocate(std::vector<Candidate>& candidates) const;

  std::vector<Saving> find_savings(const std::vector<Candidate>& candidates,
                                   const Allocation& allocation) const;

 private:
  using Chosen = std::vector<const Candidate*>;

  std::optional<Allocation> lay_out(const Chosen& chosen, Effort effort) const;
  std::optional<CounterSet> lay_out_set(const std::vector<size_t>& events, const Chosen& chosen,
                                        Effort effort, Allocation& allocation) const;
  CounterModel::Setup setup_for(const std::vector<size_t>& events) const;
  void note_known_events(CounterSet& set, const PmuRules& rules, const Pmu& core) const;
  std::vector<Target> targets_of(const BoundEvent& event) const;
  std::optional<ClockPair> clocks_of(const BoundEvent& event, uint64_t config) const;
  void account_for_shared_boxes(Allocation& allocation) const;
  void rotate_together(const std::vector<size_t>& sets, Allocation& allocation) const;
  void refuse_what_never_fits(std::vector<Candidate>& candidates) const;
  bool fits(const Chosen& chosen) const;
  void admit(std::span<const Candidate* const> wanted, Chosen& admitted, int& tries_left) const;

  const Machine& machine_;
  const KernelFacts& facts_;
  const Binder& binder_;
  const Selection& selection_;
  const PlanOptions& options_;
  int spare_counters_;
};

}  // namespace pmu
