#include "counters/cgroup_counters.h"

#include <doctest/doctest.h>

#include <array>
#include <system_error>

#include "counters/bpf_layout.h"

namespace pmu {
namespace {

SharedGroup group_on(int first_cpu, int cpus, const std::vector<bool>& wanted) {
  SharedGroup group{.members = std::vector<EventCode>(wanted.size()), .wanted = wanted};
  for (int cpu = first_cpu; cpu < first_cpu + cpus; ++cpu) group.cpus.push_back({.cpu = cpu});
  return group;
}

TEST_CASE("wanted members are added at their places in a row") {
  const auto groups = wanted_groups({
      {group_on(0, 1, {false})},
      {group_on(0, 1, {false, false}), group_on(0, 0, {true}), group_on(0, 1, {false, true, false, true})},
  });
  REQUIRE(groups.size() == 1);
  std::vector<ReadingTable> tables{{.groups_per_row = 1, .counts_per_row = 1},
                                   {.groups_per_row = 3, .counts_per_row = 7}};
  tables[1].reset(2);
  GroupReading& reading = groups[0].reading(tables, 1);
  CHECK(&reading == &tables[1].groups[5]);

  reading.valid = true;
  const std::array<uint64_t, 2> counts{5, 7};
  groups[0].add(tables, 1, {.enabled_ns = 10, .running_ns = 4, .valid = false}, counts);
  groups[0].add(tables, 1, {.enabled_ns = 10, .running_ns = 4, .valid = true}, counts);
  CHECK(tables[1].counts == std::vector<uint64_t>{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 10, 0, 14});
  CHECK(reading.enabled_ns == 20);
  CHECK(reading.running_ns == 8);
  CHECK_FALSE(reading.valid);
}

TEST_CASE("BPF reads only wanted members, on the CPUs of their groups") {
  const auto groups = wanted_groups(
      {{group_on(1, 2, {true, false, true})}, {group_on(6, 1, {false, true}), group_on(9, 1, {false})}});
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
  const auto groups = wanted_groups({std::vector(30, group_on(0, 384, {true}))});
  const BpfLayout layout = lay_out_maps(groups, 1000);
  CHECK(layout.shape.slots >= 1000);
  CHECK(layout.map_bytes() > layout.total_words() * sizeof(uint64_t));
  CHECK(layout.map_bytes() < 8'000'000);
  CHECK(lay_out_maps(groups, 10).shape.slots < 100);
  CHECK(lay_out_maps(groups, 100'000).shape.shards == 1);
}

TEST_CASE("kernel events stay within the budget of descriptors") {
  // The leader is opened though it is not wanted: 3 members on 4 CPUs.
  const auto groups = wanted_groups({{group_on(0, 4, {false, true, false, true})}});
  CHECK(count_with_kernel_events({.groups = groups, .descriptor_budget = 35})->most_cgroups() == 2);
  CHECK_THROWS_WITH_AS(count_with_kernel_events({.groups = groups, .descriptor_budget = 11}),
                       "each cgroup needs 12 descriptors and 11 are left: Too many open files",
                       std::system_error);
}

}  // namespace
}  // namespace pmu
