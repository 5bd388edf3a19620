#include "sources/negotiator.h"

#include <doctest/doctest.h>

#include "small_machine.h"

namespace pmu {
namespace {

using test::reason_of;
using test::selecting;

// A kernel with four general counters and a fixed one each for cycles, instructions and reference cycles.
struct FourCounters {
  std::map<int, int> held_on_cpu;  // General counters that another tool has pinned.
  std::set<uint64_t> held_fixed;   // By the event that each counts.
  std::function<int(std::span<const EventCode> group)> refusal = [](auto /*group*/) { return 0; };

  Machine machine = test::small_skylake();
  Negotiator negotiator{
      Kernel{.try_group = [this](auto members, const Attachment& attachment, TrialDepth depth) {
        return attempt(members, attachment, depth);
      }}};

  Trial attempt(std::span<const EventCode> members, const Attachment& attachment, TrialDepth depth) {
    std::map<uint64_t, int> free_fixed{{0xc0, 1}, {0x3c, 1}, {0x300, 1}};
    int general = 0;
    int displaced = 0;
    for (size_t member = 0; member < members.size(); ++member) {
      const uint64_t config = members[member].config[0];
      if (free_fixed[config]-- <= 0) {
        general += config == 0x300 ? 100 : 1;
      } else if (held_fixed.contains(config)) {
        displaced += config == 0x300 ? 100 : 1;
      }
      if (const int error = general > 4 ? EINVAL : refusal(members.first(member + 1)); error != 0)
        return {member, error};
      const bool stalls = general + displaced + held_on_cpu[attachment.cpu] > 4;
      if (stalls && depth != TrialDepth::opens) return {member, 0};
    }
    return {members.size(), 0};
  }

  // Plans until the kernel has nothing to add, and checks that every group then runs on every CPU.
  Plan settle(Selection selection, const PlanOptions& options = {}) {
    selection.spare_counters = 0;
    Plan plan;
    int rounds = 0;
    const auto teaches = [&](const CounterSet& set) {
      return negotiator.has_questions(set, false) && negotiator.review(set);
    };
    do {
      REQUIRE(++rounds < 20);
      plan = make_plan(selection, machine, negotiator.facts(), options);
    } while (std::ranges::count_if(plan.sets, teaches) > 0);
    for (const CounterSet& set : plan.sets) {
      for (const CounterGroup& group : set.groups) {
        const Attachment first{.cpu = set.targets.front().cpu};
        CHECK(attempt(set.codes(group, set.targets.front()), first, TrialDepth::runs).working ==
              group.members.size());
      }
    }
    return plan;
  }
};

Selection eight_events() {
  return selecting({}, {"r11", "r12", "r13", "r14", "r15", "r16", "r17", "r18"});
}

size_t served(const Plan& plan) {
  return std::ranges::count_if(plan.metrics,
                               [](const PlannedMetric& each) { return !each.metric.unavailable; });
}

size_t count_of(std::span<const EventCode> group, std::initializer_list<uint64_t> configs) {
  return std::ranges::count_if(
      group, [&](const EventCode& code) { return std::ranges::count(configs, code.config[0]) > 0; });
}

}  // namespace

TEST_CASE_FIXTURE(FourCounters, "the kernel says how many counters there are") {
  CHECK(settle(eight_events()).sets[0].general_counters == 4);
  CHECK_FALSE(negotiator.has_passing_facts());
}

TEST_CASE_FIXTURE(FourCounters, "the kernel has the last word on a table's counters") {
  // The table ties this event to counter 1, and this kernel to none.
  const Selection selection = selecting({}, {"INST_RETIRED.PREC_DIST + INST_RETIRED.PREC_DIST:u"});
  CHECK(make_plan(selection, machine, test::with_counters(4), {}).sets[0].rotates);
  CHECK_FALSE(settle(selection).sets[0].rotates);
}

TEST_CASE_FIXTURE(FourCounters, "a refused event costs only its metrics") {
  refusal = [](auto group) { return group.back().config[0] == 0x13 ? ENXIO : 0; };
  const Plan plan = settle(eight_events());
  CHECK(reason_of(plan, "m2") == Reason::no_event);
  CHECK(served(plan) == 7);
}

TEST_CASE_FIXTURE(FourCounters, "constraints that no table has are learnt") {
  SUBCASE("events that need one counter") {
    refusal = [](auto group) { return count_of(group, {0x11, 0x12, 0x13}) > 1 ? EINVAL : 0; };
  }
  SUBCASE("events that cannot share a register") {
    refusal = [](auto group) {
      return count_of(group, {0x11}) > 0 && count_of(group, {0x12, 0x13, 0x14}) > 0 ? EINVAL : 0;
    };
  }
  SUBCASE("a PMU that cannot count guests") {
    refusal = [](auto group) { return group.back().exclude_guest ? 0 : EOPNOTSUPP; };
  }
  CHECK(served(settle(eight_events())) == 8);
}

TEST_CASE_FIXTURE(FourCounters, "pinned counters make the groups smaller, until they are let go") {
  held_on_cpu[0] = 2;
  CHECK(served(settle(eight_events())) == 8);
  CHECK(negotiator.facts().pmus.at("cpu").held_counters == 2);
  CHECK(negotiator.has_passing_facts());
  held_on_cpu.clear();
  negotiator.forget_passing_facts();
  settle(eight_events());
  CHECK(negotiator.facts().pmus.at("cpu").held_counters == 0);
}

TEST_CASE_FIXTURE(FourCounters, "a group that starves on one CPU is tried there") {
  held_on_cpu[5] = 3;
  const Plan plan = settle(eight_events());
  negotiator.note_starving(plan.sets[0], plan.sets[0].targets[5]);
  CHECK(served(settle(eight_events())) == 8);
  CHECK(negotiator.facts().pmus.at("cpu").held_counters == 3);
}

TEST_CASE_FIXTURE(FourCounters, "with every general counter held, the fixed ones still serve") {
  held_on_cpu[0] = 4;
  Selection selection = eight_events();
  selection.groups = {{"instructions_per_cycle"}};
  const Plan plan = settle(selection);
  CHECK(served(plan) == 1);
  CHECK(reason_of(plan, "m7") == Reason::not_scheduled);
}

TEST_CASE_FIXTURE(FourCounters, "with all fixed counters held, events take turns on the one that is left") {
  held_on_cpu[0] = 3;
  held_fixed = {0xc0, 0x3c, 0x300};
  const Plan plan = settle(selecting({"instructions_per_cycle", "branch_mispredict_ratio"}));
  CHECK(served(plan) == 2);
  CHECK(plan.sets[0].groups.size() == 4);
  CHECK(negotiator.facts().pmus.at("cpu").held_counters == 3);
}

TEST_CASE_FIXTURE(FourCounters, "an anchor that never runs is done without") {
  held_fixed = {0x300};
  CHECK(served(settle(eight_events())) == 8);
  CHECK(negotiator.facts().pmus.at("cpu").held_counters == 0);
}

TEST_CASE_FIXTURE(FourCounters,
                  "a command that may not count the kernel is counted in user mode, and says so") {
  refusal = [](auto group) { return group.back().exclude_kernel ? 0 : EACCES; };
  const Plan plan = settle(test::for_tasks(selecting({"core"})));
  CHECK(test::planned(plan, "instructions_per_cycle").metric.corrected.starts_with("user mode only"));
  CHECK(reason_of(plan, "kernel_cycles_ratio") == Reason::permission);
}

TEST_CASE_FIXTURE(FourCounters, "a lack of memory teaches nothing about the PMU, whichever trial it hits") {
  for (int failing_call = 0; failing_call < 60; ++failing_call) {
    CAPTURE(failing_call);
    int calls = 0;
    refusal = [&](auto /*group*/) {
      const int call = calls++;
      return call == failing_call || call == failing_call + 1 ? ENOMEM : 0;
    };
    negotiator.forget_everything();
    const Selection selection = eight_events();
    for (bool learnt = true; learnt;) {
      const Plan plan = make_plan(selection, machine, negotiator.facts(), {});
      learnt = !plan.sets.empty() && negotiator.review(plan.sets[0]);
    }
    refusal = [](auto /*group*/) { return 0; };
    negotiator.forget_passing_facts();
    const Plan plan = settle(selection);
    CHECK(served(plan) == 8);
    CHECK(plan.sets[0].general_counters == 4);
  }
}

TEST_CASE_FIXTURE(FourCounters, "a later selection gets the kernel's word on its own events") {
  settle(eight_events());
  CHECK_FALSE(settle(selecting({}, {"INST_RETIRED.PREC_DIST + INST_RETIRED.PREC_DIST:u"})).sets[0].rotates);
}

}  // namespace pmu
