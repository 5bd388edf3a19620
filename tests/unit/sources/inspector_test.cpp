#include "sources/inspector.h"

#include <doctest/doctest.h>

#include "small_machine.h"

namespace pmu {
namespace {

using test::selecting;

// Windows in which every group on every target ran and counted, unless a test changes that.
struct Watching {
  Watching(const Selection& selection, uint64_t window_ms)
      : plan(make_plan(selection, test::small_skylake(), test::with_counters(4), {})), inspector(plan) {
    for (const CounterSet& set : plan.sets) {
      ReadingTable& table = tables.emplace_back(make_reading_table(set));
      table.reset(set.targets.size());
      std::ranges::fill(table.groups, GroupReading{window_ms * 1'000'000, 1'000'000});
      std::ranges::fill(table.counts, 5000);
    }
    for (ReadingTable& table : tables) pointers.push_back(&table);
  }

  Inspection end_window() {
    Inspection inspection = inspector.inspect(pointers, {});
    inspector.remember(pointers);
    return inspection;
  }

  Plan plan;
  Inspector inspector;
  std::vector<ReadingTable> tables;
  std::vector<ReadingTable*> pointers;
};

TEST_CASE(
    "a turn that has not come in a short window is not starving, however often the window is looked at") {
  Watching watching(selecting({}, {"r11", "r12", "r13", "r14", "r15", "r16", "r17", "r18"}), 100);
  watching.tables[0].groups.back().running_ns = 0;
  for (int window = 0; window < 8; ++window) {
    CHECK_FALSE(watching.inspector.inspect(watching.pointers, {}).starving);
    CHECK_FALSE(watching.end_window().starving);
  }
  CHECK(watching.end_window().starving == TargetRef{0, 7});
}

TEST_CASE("one dead group condemns its CPU's others, but no uncore box") {
  Watching watching(selecting({"cycles_per_second", "dram", "scheduler"}), 1000);
  REQUIRE(watching.plan.sets[1].role == PmuRole::software);
  watching.tables[1].groups[4].enabled_ns = 0;
  CHECK(watching.end_window().broken == std::vector<TargetRef>{{0, 4}, {1, 4}});
  CHECK_FALSE(watching.tables[0].groups[4].valid);
}

TEST_CASE("a DRAM counter that stops is broken, and one that never moved is an empty channel") {
  Watching watching(selecting({"dram_read_bytes_per_second"}), 1000);
  watching.tables[0].counts[0] = 0;
  CHECK(watching.end_window().broken.empty());
  watching.tables[0].counts[1] = 0;
  CHECK(watching.end_window().broken == std::vector<TargetRef>{{0, 1}});
}

}  // namespace
}  // namespace pmu
