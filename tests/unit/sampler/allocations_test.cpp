#include <doctest/doctest.h>

#include <cstdlib>
#include <new>

#include "scenario.h"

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

size_t allocations_in_a_window(int cpus, const std::vector<std::string>& groups) {
  test::Scenario scenario;
  scenario.system.machine = skylake_with(cpus);
  scenario.windows.reserve(10);
  Job job = test::job_of(groups, std::chrono::seconds(1));
  job.selection.scope = Scope::cpu;
  job.descriptor_budget = 100'000;
  scenario.start(job);
  scenario.wait(std::chrono::seconds(1));

  const size_t before = allocations();
  scenario.wait(std::chrono::seconds(1));
  const size_t count = allocations() - before;
  CHECK(std::ranges::count(scenario.status.window->values, Reason::none, &Value::reason) >= cpus);
  return count;
}

TEST_CASE("a window allocates only its snapshot and the values, whatever the machine and the selection") {
  CHECK(allocations_in_a_window(8, {"core"}) == 2);
  CHECK(allocations_in_a_window(400, {"core", "cache", "dram", "Mem"}) == 2);
}

}  // namespace
}  // namespace pmu
