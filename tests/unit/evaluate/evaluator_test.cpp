#include "evaluate/evaluator.h"

#include <doctest/doctest.h>

#include <functional>

#include "evaluate/totals.h"
#include "small_machine.h"

namespace pmu {
namespace {

using doctest::Approx;
using test::selecting;

constexpr uint64_t kSecond = 1'000'000'000;

// A table in which each group runs for an equal part of `seconds`, and counts at the given rates meanwhile.
ReadingTable table_of(const CounterSet& set, size_t rows, double seconds,
                      const std::function<double(size_t row, size_t group, uint64_t config)>& rate_of) {
  ReadingTable table = make_reading_table(set);
  table.seconds = seconds;
  const double running = seconds / static_cast<double>(set.groups.size());
  for (size_t row = 0; row < rows; ++row) {
    for (size_t group = 0; group < set.groups.size(); ++group) {
      table.groups.push_back(
          {static_cast<uint64_t>(seconds * kSecond), static_cast<uint64_t>(running * kSecond), true});
      for (const size_t member : set.groups[group].members) {
        table.counts.push_back(
            static_cast<uint64_t>(rate_of(row, group, set.events[member].code.config[0]) * running));
      }
    }
  }
  return table;
}

Plan plan_of(const Selection& selection, const PlanOptions& options = {}) {
  return make_plan(selection, test::small_skylake(), test::with_counters(4), options);
}

// Each CPU has 1e9 cycles a second. CPU 0 has 4e9 instructions, and the others 1e9.
ReadingTable steady(const Plan& plan, double seconds) {
  const auto rate_of = [](size_t row, size_t /*group*/, uint64_t config) {
    return config == 0xc0 && row == 0 ? 4e9 : 1e9;
  };
  return table_of(plan.sets[0], plan.sets[0].targets.size(), seconds, rate_of);
}

Snapshot evaluate(const Plan& plan, const ReadingTable& table, const RowNames& names = {}) {
  SourceReadings source{plan.batches[0].subject, names, {&table}};
  // On CPUs that are always busy, any part of the window stands for the whole.
  for (int cpu = 0; cpu < 8; ++cpu) source.cpu_witnesses[cpu] = {.seconds = table.seconds, .busy_share = 1};
  return Evaluator(plan).evaluate({table.seconds, {source}});
}

RowNames cgroups_named(std::initializer_list<const char*> paths) {
  auto labels = std::make_shared<std::vector<Labels>>();
  for (const char* path : paths) labels->push_back({{"cgroup", path}});
  return {labels};
}

Value value_of(const Snapshot& snapshot, const std::string& series, size_t place = 0) {
  const auto metric = std::ranges::find(snapshot.table->metrics, series, &Metric::series);
  REQUIRE_MESSAGE(metric != snapshot.table->metrics.end(), series);
  REQUIRE(place < metric->places->size());
  return snapshot.values[metric->first_value + place];
}

}  // namespace

TEST_CASE("counts are summed before the formula, and no gauge depends on the window") {
  const Plan plan = plan_of(selecting({}, {"cycles / instructions", "instructions"}));
  for (const double seconds : {0.1, 3600.0}) {
    const Snapshot snapshot = evaluate(plan, steady(plan, seconds));
    CHECK(value_of(snapshot, "pmu_custom_m0").number == Approx(8.0 / 11));
    CHECK(value_of(snapshot, "pmu_custom_m1_per_second").number == Approx(11e9));
  }
}

TEST_CASE("an anchor takes the load out of a rotating event's estimate, and copies are not summed") {
  const Plan plan = plan_of(selecting({}, {"r11", "r12", "r13", "r14", "r15"}));
  const CounterSet& set = plan.sets[0];
  REQUIRE(set.groups.size() == 2);
  // The CPUs happen to be three times as busy in the first group's turns. The mean is 2e6 a second.
  const auto rate_of = [](size_t /*row*/, size_t group, uint64_t /*config*/) {
    return group == 0 ? 3e6 : 1e6;
  };
  const Snapshot snapshot = evaluate(plan, table_of(set, 8, 2, rate_of));
  for (size_t metric = 0; metric < 5; ++metric) {
    CHECK(snapshot.values[metric].number == Approx(8 * 2e6));
    CHECK(snapshot.values[metric].coverage == Approx(plan.metrics[metric].expected_coverage));
  }
  CHECK(std::ranges::count(snapshot.values, 0.5, &Value::coverage) == 4);
}

TEST_CASE("kernel cycles are scaled by cycles alone, however the instructions vary") {
  const Plan plan =
      plan_of(selecting({}, {"cycles:k", "r11", "r12", "r13", "r14", "r15", "r16", "r17", "r18"}));
  const auto rate_of = [](size_t /*row*/, size_t group, uint64_t config) {
    return config == 0xc0 && group == 0 ? 9e6 : 1e6;
  };
  const Snapshot snapshot = evaluate(plan, table_of(plan.sets[0], 8, 2, rate_of));
  REQUIRE(snapshot.values[0].coverage < 1);
  CHECK(snapshot.values[0].number == Approx(8e6));
}

TEST_CASE("what is not known is absent with its reason, at that place only") {
  Selection selection = selecting({}, {"instructions / cycles"});
  selection.scope = Scope::cpu;
  const Plan plan = plan_of(selection);
  ReadingTable table = steady(plan, 1);
  table.groups[1].valid = false;
  table.groups[2].running_ns = 0;
  table.counts[6] = table.counts[7] = 0;
  const Snapshot snapshot = evaluate(plan, table);
  CHECK(snapshot.values[0].number == 4);
  CHECK(snapshot.values[1].reason == Reason::unreliable);
  CHECK(snapshot.values[2].reason == Reason::not_scheduled);
  CHECK(snapshot.values[3].reason == Reason::undefined);
}

TEST_CASE("a total is scaled window by window, keeps what the other CPUs counted, and outlives its plan") {
  const Plan plan = plan_of(selecting({"cycles_per_second"}));
  Totals totals;
  const auto total_after = [&](const ReadingTable& table) {
    Snapshot snapshot = evaluate(plan, table);
    totals.advance(snapshot, table.seconds);
    return value_of(snapshot, "pmu_cycles_total");
  };
  ReadingTable table = steady(plan, 2);
  table.groups[0].running_ns /= 2;
  CHECK(total_after(table).number == Approx(18e9));
  table.groups[0].valid = false;
  CHECK(total_after(table).reason == Reason::unreliable);
  CHECK(total_after(steady(plan, 1)).number == Approx(40e9));
}

TEST_CASE(
    "a cgroup's rate is over the whole window, an idle one has zero rates and no ratios, and a gone one is "
    "forgotten") {
  Selection selection = selecting({});
  selection.other_subjects = {{kCgroups, {{"cycles_per_second"}, {"instructions_per_cycle"}}}};
  const Plan plan = plan_of(selection);
  ReadingTable table = table_of(plan.sets[0], 2, 1, [](auto...) { return 1e9; });
  table.seconds = 10;
  table.groups[0].running_ns /= 2;
  table.groups[1] = {};

  Snapshot snapshot = evaluate(plan, table, cgroups_named({"/busy", "/idle"}));
  CHECK(value_of(snapshot, "pmu_cgroup_cycles_per_second", 0).number == Approx(2e8));
  CHECK(value_of(snapshot, "pmu_cgroup_cycles_per_second", 1).reason == Reason::none);
  CHECK(value_of(snapshot, "pmu_cgroup_cycles_per_second", 1).number == 0);
  CHECK(value_of(snapshot, "pmu_cgroup_instructions_per_cycle", 1).reason == Reason::undefined);

  Totals totals;
  const auto first_total_after = [&](std::initializer_list<const char*> paths) {
    snapshot = evaluate(plan, table, cgroups_named(paths));
    totals.advance(snapshot, 10);
    return value_of(snapshot, "pmu_cgroup_cycles_total").number;
  };
  CHECK(first_total_after({"/busy", "/idle"}) == Approx(2e9));
  CHECK(first_total_after({"/busy", "/other"}) == Approx(4e9));
  first_total_after({"/idle", "/other"});
  CHECK(first_total_after({"/busy", "/idle"}) == Approx(2e9));
}

TEST_CASE("counters that began in mid-window give the right rate, and say how much they saw") {
  const Plan plan = plan_of(selecting({"cycles_per_second"}));
  const ReadingTable table = steady(plan, 1);
  const Value value = Evaluator(plan).evaluate({4, {{.tables = {&table}}}}).values[0];
  CHECK(value.number == Approx(8e9));
  CHECK(value.coverage == 0.25);
}

TEST_CASE("a threshold opens no event, and is unknown where it would need one") {
  // Retiring is flagged above 0.7, or where heavy operations, which are not selected, pass 0.1.
  const Plan plan = plan_of(selecting({"tma_retiring"}));
  CHECK(plan.descriptors() == 5 * 8);  // Cycles, and the four events of level 1.
  const auto threshold_at = [&](double retiring) {
    const auto rate_of = [&](size_t /*row*/, size_t /*group*/, uint64_t config) {
      return config == 0x2c2 ? 2e9 * retiring : 1e9;
    };
    return evaluate(plan, table_of(plan.sets[0], 8, 1, rate_of)).values[0].threshold;
  };
  CHECK(threshold_at(0.8) == Threshold::exceeded);
  CHECK(threshold_at(0.5) == Threshold::unknown);
}

}  // namespace pmu
