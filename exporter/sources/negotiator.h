#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "counters/perf_event.h"
#include "model/kernel_facts.h"
#include "plan/plan.h"
#include "sources/kernel.h"
#include "sources/mixed_boxes.h"

namespace pmu {

using TryGroup = std::function<Trial(std::span<const EventCode>, const Attachment&, TrialDepth)>;

// Tries a plan's groups on the kernel, and turns what it refuses, or never runs, into facts for the next
// plan.
class Negotiator {
 public:
  explicit Negotiator(const Kernel& kernel) : try_group_(kernel.try_group), open_group_(kernel.open_group) {}

  const KernelFacts& facts() const { return facts_; }

  // Whether a set is worth a review. One that is open already has passed, unless it has starved since.
  bool has_questions(const CounterSet& set, bool is_open) const;
  const Target& trial_target(const CounterSet& set) const;

  // Tries each group of a set on that target. Returns whether the facts have changed.
  bool review(const CounterSet& set);

  // The same for one group that could not be opened on a target.
  bool review_group(const CounterSet& set, const CounterGroup& group, const Target& target);

  // A group has had no turn on this target. Later reviews look there, and if they find no cause, the plan
  // leaves one more counter to others all the same.
  void note_starving(const CounterSet& set, const Target& target);

  // Whether a fact may stop being true: another tool can let go, and a permission can be given.
  bool has_passing_facts() const;
  void forget_passing_facts();
  void forget_everything();

 private:
  struct Attempt {
    const CounterSet& set;
    std::vector<EventCode> keys;   // As the plan has them.
    std::vector<EventCode> codes;  // As they are opened on the target.
    Attachment attachment;
    TrialDepth depth = TrialDepth::runs;
  };

  void count_general_counters(const CounterSet& set);
  void measure_limited_events(const CounterSet& set);
  void check_boxes(const CounterSet& set);
  bool is_shortage(const CounterSet& set, const Trial& trial);
  bool learn_from_refusal(const Attempt& attempt, const EventCode& code, int error);
  bool learn_lone_refusals(const Attempt& attempt, size_t first);
  void learn_from_stall(const Attempt& attempt, size_t working);
  bool learn_held_counters(const Attempt& attempt);
  bool learn_usable_counters(const Attempt& attempt);
  void learn_conflict(const Attempt& attempt, size_t working);
  void make_smaller(const CounterSet& set, size_t working);
  Trial try_alone(const Attempt& attempt, size_t member, size_t copies, TrialDepth depth) const;

  TryGroup try_group_;
  OpenGroupFunction open_group_;
  KernelFacts facts_;
  std::map<std::string, Target> suspect_targets_;  // By set.
  std::set<std::string> unexplained_starving_;
  std::set<std::pair<std::string, EventCode>> measured_events_;
  std::set<std::string> probed_sets_;
  std::set<std::string> disturbed_sets_;  // Their trials met other tools, or a lack of memory or descriptors.
  bool last_trial_stalled_ = false;
};

}  // namespace pmu
