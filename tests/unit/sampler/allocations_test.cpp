#include <doctest/doctest.h>

#include <cstdlib>
#include <new>

#include "evaluate/evaluator.h"
#include "small_machine.h"
#include "sources/inspector.h"

namespace {

size_t& allocations() {
  static thread_local size_t count = 0;
  return count;
}

}  // namespace

// NOLINTBEGIN(*-no-malloc): these replace the program's own, to count the calls.
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations();
  return std::malloc(bytes);
}

void* operator new(size_t bytes) {
  void* memory = operator new(bytes, std::nothrow);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept {
  std::free(memory);
}

void operator delete(void* memory, size_t /*bytes*/) noexcept {
  std::free(memory);
}
// NOLINTEND(*-no-malloc)

namespace pmu {
namespace {

Machine skylake_with(int cpus) {
  Machine machine = test::small_skylake();
  for (int cpu = 8; cpu < cpus; ++cpu) {
    machine.host.topology.cpus.push_back(
        {.number = cpu, .socket = 1, .numa_node = 3, .l3 = 1, .core = cpu / 2});
    machine.host.pmus.front().cpus.push_back(cpu);
  }
  return machine;
}

Readings busy_readings(const Plan& plan) {
  Readings readings{.window_seconds = 1};
  for (const CounterSet& set : plan.sets) {
    ReadingTable& table = readings.targets.emplace_back(make_reading_table(set));
    table.groups.assign(set.targets.size() * table.groups_per_row, {1'000'000'000, 100'000'000, true});
    table.counts.assign(set.targets.size() * table.counts_per_row, 1'000'000);
  }
  return readings;
}

size_t allocations_in_a_window(int cpus, const std::vector<std::string>& groups) {
  Selection selection = test::selecting(groups);
  selection.scope = Scope::cpu;
  const Plan plan = make_plan(selection, skylake_with(cpus), test::with_counters(4), {});
  Readings readings = busy_readings(plan);
  Totals totals;
  Inspector inspector(plan);
  Evaluator evaluator(plan, totals);
  evaluator.evaluate(readings);

  const size_t before = allocations();
  inspector.inspect(readings.targets, {});
  const Snapshot snapshot = evaluator.evaluate(readings);
  const size_t count = allocations() - before;
  CHECK(std::ranges::count(snapshot.values, Reason::none, &Value::reason) >= cpus);
  return count;
}

TEST_CASE("a window allocates only its snapshot's values, whatever the machine and the selection") {
  CHECK(allocations_in_a_window(8, {"core"}) == 1);
  CHECK(allocations_in_a_window(400, {"core", "cache", "dram", "TopdownL2"}) == 1);
}

}  // namespace
}  // namespace pmu
