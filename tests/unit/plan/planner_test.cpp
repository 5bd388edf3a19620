#include <doctest/doctest.h>

#include <random>

#include "schedule/packing.h"
#include "small_machine.h"

namespace pmu {
namespace {

using test::planned;
using test::reason_of;
using test::selecting;

struct Planning {
  Machine machine = test::small_skylake();
  KernelFacts facts = test::with_counters(4);
  PlanOptions options;

  Plan plan(const Selection& selection) const { return make_plan(selection, machine, facts, options); }
};

std::vector<Members> members_of(const CounterSet& set) {
  std::vector<Members> groups;
  groups.reserve(set.groups.size());
  for (const CounterGroup& group : set.groups) groups.push_back(group.members);
  return groups;
}

// The general counters that a Skylake group takes, counted apart from the planner's model.
int general_counters_used(const CounterSet& set, const CounterGroup& group, bool watchdog) {
  std::map<uint64_t, int> free_fixed{{0xc0, 1}, {0x3c, watchdog ? 0 : 1}, {0x300, 1}};
  int used = 0;
  for (const size_t member : group.members) {
    const uint64_t without_any = set.events[member].code.config[0] & ~uint64_t{0x200000};
    if (free_fixed[without_any]-- > 0) continue;
    used += without_any == 0x300 ? 100 : 1;
  }
  return used;
}

// A model of one of the built-in kinds of core PMU, with these raw events.
CounterModel model_of(const CatalogRequest& request, int general, const std::vector<uint64_t>& configs) {
  CounterModel model({.rules = Catalog(request).rules_for("cpu", true), .general_counters = general});
  for (const uint64_t config : configs) model.add({.code = {.config = {config}}});
  return model;
}

}  // namespace

TEST_CASE_FIXTURE(Planning, "a plan that fits gets one group, with no anchor or copy") {
  const Plan result = plan(
      selecting({}, {"BR_MISP_RETIRED.ALL_BRANCHES / BR_INST_RETIRED.ALL_BRANCHES", "r1c4", "r01c4 * 2"}));
  REQUIRE(result.sets.size() == 1);
  CHECK(members_of(result.sets[0]).size() == 1);
  CHECK(result.sets[0].groups[0].members.size() == 3);
  CHECK_FALSE(result.sets[0].rotates);
  CHECK(result.sets[0].free_counters == 1);
}

TEST_CASE_FIXTURE(Planning, "a ratio's inputs share a group, unless they need the same fixed counter") {
  const Plan result = plan(selecting({"TopdownL3", "Kernel_Utilization"},
                                     {"CPU_CLK_UNHALTED.REF_TSC:k / CPU_CLK_UNHALTED.REF_TSC"}));
  const CounterSet& set = result.sets[0];
  for (const GroupRef& where : planned(result, "tma_info_system_kernel_utilization").groups) {
    const auto is_cycles = [&](size_t member) { return set.events[member].code.config[0] == 0x3c; };
    CHECK(std::ranges::count_if(set.groups[where.group].members, is_cycles) == 2);
  }
  CHECK(reason_of(result, "m0") == Reason::none);
  for (const CounterGroup& group : set.groups) CHECK(general_counters_used(set, group, false) <= 4);
}

TEST_CASE_FIXTURE(
    Planning,
    "random selections: each metric has counters or a reason, and each group keeps the spare free") {
  const std::vector<Definition>& all = machine.catalog->metrics();
  std::mt19937 dice(7);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
  for (int round = 0; round < 25; ++round) {
    std::vector<std::string> names(1 + dice() % 12);
    for (std::string& name : names) name = all[dice() % all.size()].name;
    Selection selection = selecting(names);
    selection.scope = static_cast<Scope>(dice() % kScopeNames.size());
    selection.spare_counters = dice() % 3;
    machine.host.nmi_watchdog = dice() % 2 == 0;
    CAPTURE(round);
    const Plan result = plan(selection);
    for (const std::string& name : names) {
      const PlannedMetric& metric = planned(result, name);
      CHECK((metric.metric.unavailable ? !metric.metric.unavailable->detail.empty()
                                       : metric.expected_coverage > 0 && !metric.metric.places->empty()));
    }
    for (const CounterSet& set : result.sets) {
      if (set.role != PmuRole::core) continue;
      CHECK(set.free_counters >= *selection.spare_counters);
      for (const CounterGroup& group : set.groups) {
        CHECK(general_counters_used(set, group, machine.host.nmi_watchdog) <= 4 - *selection.spare_counters);
      }
    }
  }
}

TEST_CASE_FIXTURE(Planning, "planning repeats exactly") {
  CHECK(members_of(plan(selecting({"TopdownL2"})).sets[0]) ==
        members_of(plan(selecting({"TopdownL2"})).sets[0]));
}

TEST_CASE_FIXTURE(Planning, "short of descriptors, copies go first, and then the config's last metrics") {
  const Selection selection = selecting({"core", "topdown", "cache", "branch"});
  const auto served = [](const Plan& result) {
    return std::ranges::count_if(result.metrics,
                                 [](const PlannedMetric& each) { return !each.metric.unavailable; });
  };
  const Plan roomy = plan(selection);
  options.descriptor_budget = roomy.descriptors() - 1;
  const Plan tight = plan(selection);
  CHECK(tight.descriptors() <= options.descriptor_budget);
  CHECK(served(tight) == served(roomy));

  options.descriptor_budget = 32;
  const Plan starved = plan(selection);
  CHECK(starved.descriptors() <= 32);
  CHECK(reason_of(starved, "instructions_per_cycle") == Reason::none);
  REQUIRE(reason_of(starved, "branch_mispredict_ratio") == Reason::limit);
  CHECK(planned(starved, "branch_mispredict_ratio")
            .metric.unavailable->detail.starts_with("the selection needs " +
                                                    std::to_string(tight.descriptors()) + " descriptors"));
}

TEST_CASE_FIXTURE(Planning, "the series have a limit") {
  Selection selection = selecting({});
  selection.other_subjects = {{kCgroups, {{"core"}}, kMostSeries / 2}};
  const Plan result = plan(selection);
  CHECK(reason_of(result, "cycles_per_second") == Reason::none);
  CHECK(reason_of(result, "instructions_per_cycle") == Reason::limit);
}

TEST_CASE_FIXTURE(Planning, "a metric is published no finer than its events allow") {
  Selection selection = selecting({"tma_retiring", "cpi", "dram"}, {"UNC_M_CAS_COUNT.RD / instructions"});
  selection.scope = Scope::cpu;
  const Plan by_cpu = plan(selection);
  CHECK(planned(by_cpu, "cpi").scope == Scope::cpu);
  CHECK(planned(by_cpu, "tma_retiring").scope == Scope::core);
  CHECK(planned(by_cpu, "m0").scope == Scope::socket);
  selection.scope = Scope::numa_node;
  CHECK(planned(plan(selection), "dram_read_bytes_per_second").metric.places->at(1) ==
        Labels{{"socket", "1"}});
}

TEST_CASE_FIXTURE(Planning, "nothing is opened on an excluded CPU, and what needs one is excluded") {
  Selection selection =
      selecting({"cpi", "tma_retiring", "dram", "scheduler"}, {"UNC_M_CAS_COUNT.RD / instructions"});
  selection.exclude_cpus = {1};
  const Plan one_thread = plan(selection);
  CHECK(reason_of(one_thread, "cpi") == Reason::none);
  CHECK(reason_of(one_thread, "dram_read_bytes_per_second") == Reason::none);
  CHECK(reason_of(one_thread, "tma_retiring") == Reason::excluded);
  CHECK(reason_of(one_thread, "m0") == Reason::excluded);
  for (const CounterSet& set : one_thread.sets) CHECK(std::ranges::count(set.targets, 1, &Target::cpu) == 0);

  selection.exclude_cpus = {0, 1};
  const Plan whole_core = plan(selection);
  CHECK(reason_of(whole_core, "tma_retiring") == Reason::none);
  CHECK(reason_of(whole_core, "dram_read_bytes_per_second") == Reason::excluded);
}

TEST_CASE_FIXTURE(Planning, "cgroups share the host's counters, and get nothing that is not theirs alone") {
  Selection selection = selecting({"core"});
  const size_t host_only = plan(selection).descriptors();
  selection.other_subjects = {{kCgroups, {{"core"}, {"dram"}, {"tma_bad_speculation"}}}};
  const Plan result = plan(selection);
  CHECK(result.descriptors() == host_only);
  CHECK(reason_of(result, "dram_read_bytes_per_second") == Reason::host_only);
  CHECK(reason_of(result, "tma_bad_speculation") == Reason::host_only);
}

TEST_CASE_FIXTURE(Planning, "a pause leaves only the kernel's own counts") {
  options.paused = true;
  const Plan result = plan(selecting({"core", "dram", "scheduler"}));
  REQUIRE(result.sets.size() == 1);
  CHECK(result.sets[0].role == PmuRole::software);
  CHECK(reason_of(result, "cycles_per_second") == Reason::paused);
}

TEST_CASE_FIXTURE(Planning, "a question mark stands for each chip") {
  machine.host.hypervisor_counts["sockets"] = 2;
  machine.host.pmus.push_back(
      {.name = "hv_24x7",
       .kind = "hv_24x7",
       .role = PmuRole::shared,
       .type = 20,
       .cpus = {0},
       .layout = test::layout_of({{"offset", "config:32-63"}, {"chip", "config:16-31"}},
                                 {{"reads", "offset=0x8,chip=?"}})});
  Selection selection = selecting({}, {R"(hv_24x7@reads\,chip\=?@)"});
  selection.scope = Scope::socket;
  const Plan result = plan(selection);
  REQUIRE(result.metrics.size() == 2);
  CHECK(result.metrics[1].metric.labels == Labels{{"chip", "1"}});
  CHECK(result.metrics[1].scope == Scope::system);
  CHECK(result.sets[0].events[1].code.config[0] == 0x800010000);
}

TEST_CASE("top-down events follow the slots leader and take no general counter") {
  const CounterModel model =
      model_of({.architecture = "x86", .vendor = "GenuineIntel", .cpu_ids = {{"", ""}}}, 1, {0xc4, 0x8000});
  CHECK(model.with({0}, 1) == Members{2, 0, 1});
  CHECK(model.code(2).config[0] == 0x400);
}

TEST_CASE("AMD's paired event takes two counters") {
  const CounterModel model =
      model_of({.architecture = "x86", .vendor = "AuthenticAMD", .cpu_ids = {{"", ""}}}, 6,
               {0x103, 0x203, 0x403, 0xc0});
  CHECK(model.is_valid_group({0, 1, 2}));
  CHECK_FALSE(model.is_valid_group({0, 1, 2, 3}));
}

TEST_CASE("POWER9's events name their counter, and its L2 events need their bank's PMC4 event to lead") {
  const CounterModel model =
      model_of({.tables = PMU_TEST_TABLES, .architecture = "powerpc", .cpu_ids = {{"", "0x004e1202"}}}, 4,
               {0x1e054, 0x2c010, 0x30038, 0x4d018, 0x400fa, 0x200f4, 0x1001c, 0x16080});
  CHECK(model.is_valid_group({0, 1, 2, 3, 4, 5}));
  CHECK_FALSE(model.is_valid_group({0, 6}));
  CHECK(model.code(model.with({}, 7)->front()).config[0] == 0x46080);
}

TEST_CASE("groups that could be on together are never left to eat the spare counters") {
  const auto pack_with_spare = [](int spare) {
    CounterModel model({.general_counters = 6, .spare_counters = spare});
    std::vector<Demand> demands(5);
    for (Demand& demand : demands) demand = {model.add({.code = {.config = {model.size()}}})};
    return pack(model, demands, {}, Effort::fewest_descriptors);
  };
  const Packing packing = pack_with_spare(2).value();
  CHECK(packing.groups[0].size() + packing.groups[1].size() > 6);
  CHECK_FALSE(pack_with_spare(3));
}

TEST_CASE("top-down takes the programmable events if the slots counter never runs") {
  Machine machine = test::small_skylake();
  machine.catalog = std::make_shared<const Catalog>(CatalogRequest{
      .architecture = "x86", .vendor = "GenuineIntel", .cpu_ids = {{"", "GenuineIntel-6-8F-8"}}});
  machine.host.pmus.front().layout = test::layout_of({{"event", "config:0-7"}, {"umask", "config:8-15"}},
                                                     {{"slots", "event=0,umask=0x4"},
                                                      {"topdown-retiring", "event=0,umask=0x80"},
                                                      {"topdown-bad-spec", "event=0,umask=0x81"},
                                                      {"topdown-fe-bound", "event=0,umask=0x82"},
                                                      {"topdown-be-bound", "event=0,umask=0x83"}});
  KernelFacts facts = test::with_counters(8);
  const auto retiring = [&] {
    return test::planned(make_plan(selecting({"topdown"}), machine, facts, {}), "topdown_retiring_ratio")
        .formula;
  };
  CHECK(retiring().starts_with("topdown"));
  facts.refusals[{"cpu", {.type = 4, .config = {0x400}}}] = kNeverRuns;
  CHECK(retiring() == "UOPS_RETIRED.SLOTS / TOPDOWN.SLOTS_P");
}

}  // namespace pmu
