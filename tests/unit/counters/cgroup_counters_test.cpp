#include "counters/cgroup_counters.h"

#include <doctest/doctest.h>

#include <array>
#include <system_error>

#include "counters/bpf_layout.h"

namespace pmu {
namespace {

WantedGroup group_on(int first_cpu, int cpus, const std::vector<size_t>& wanted) {
  WantedGroup group{.codes = std::vector<EventCode>(wanted.back() + 1), .members = wanted};
  for (int cpu = first_cpu; cpu < first_cpu + cpus; ++cpu) group.cpus.push_back({.cpu = cpu});
  return group;
}

TEST_CASE("wanted members are added at their places in a row") {
  WantedGroup group = group_on(0, 1, {1, 3});
  group.table = 1;
  group.index = 2;
  std::vector<ReadingTable> tables{{.first_counts = {0, 1}}, {.first_counts = {0, 2, 3, 7}}};
  tables[1].reset(2);

  const std::array<uint64_t, 2> counts{5, 7};
  group.add(tables, 1, {.enabled_ns = 10, .running_ns = 4, .valid = false}, counts);
  group.add(tables, 1, {.enabled_ns = 10, .running_ns = 4, .valid = true}, counts);
  CHECK(tables[1].counts == std::vector<uint64_t>{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 10, 0, 14});
  const GroupReading& reading = tables[1].groups[5];
  CHECK(reading.enabled_ns == 20);
  CHECK(reading.running_ns == 8);
  CHECK_FALSE(reading.valid);
}

TEST_CASE("BPF reads only wanted members, on the CPUs of their groups") {
  const std::vector groups{group_on(1, 2, {0, 2}), group_on(6, 1, {1})};
  const BpfLayout layout = lay_out_maps(groups, 0);
  CHECK(layout.cpus == std::vector{1, 2, 6});
  CHECK(layout.shape.cpus == 7);
  CHECK(layout.shape.counters == 3);
  CHECK(layout.shape.row_words == 7);
  CHECK(layout.groups[1].first_counter == 2);
  CHECK(layout.groups[1].first_word == 4);
}

TEST_CASE("BPF maps follow use, and stay small for 1,000 cgroups, 384 CPUs and 30 events") {
  // A group for each event is the worst case, since each has two times.
  const std::vector groups(30, group_on(0, 384, {0}));
  const BpfLayout layout = lay_out_maps(groups, 1000);
  CHECK(layout.shape.slots >= 1000);
  CHECK(layout.map_bytes() > layout.total_words() * sizeof(uint64_t));
  CHECK(layout.map_bytes() < 8'000'000);
  CHECK(lay_out_maps(groups, 10).shape.slots < 100);
  CHECK(lay_out_maps(groups, 100'000).shape.shards == 1);
}

TEST_CASE("kernel events stay within the budget of descriptors") {
  // The leader is opened though it is not wanted: 3 members on 4 CPUs.
  const std::vector groups{group_on(0, 4, {1, 3})};
  CHECK(count_with_kernel_events({.groups = groups, .descriptor_budget = 35})->most_cgroups() == 2);
  CHECK_THROWS_WITH_AS(count_with_kernel_events({.groups = groups, .descriptor_budget = 11}),
                       "each cgroup needs 12 descriptors and 11 are left: Too many open files",
                       std::system_error);
}

}  // namespace
}  // namespace pmu
