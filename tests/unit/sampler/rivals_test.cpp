#include <doctest/doctest.h>

#include "scenario.h"

namespace pmu::test {
namespace {

using namespace std::chrono_literals;

// Whether three windows have cycles: the one in which a rival takes 30% of the PMU's time, and the next two.
std::array<bool, 3> believed_beside_rival(double busy_share, double actual_cycles,
                                          Duration rival_comes_after) {
  Scenario scenario;
  scenario.system.busy_share = busy_share;
  scenario.system.actual_cycles = actual_cycles;
  scenario.start(job_of({"cycles_per_second", "scheduler"}, 1s));
  scenario.wait(rival_comes_after);
  const size_t groups = scenario.system.open_groups();
  scenario.system.share_of_running_time = 0.7;
  std::array<bool, 3> believed{};
  for (bool& has_cycles : believed) {
    scenario.wait(1s);
    has_cycles = scenario.has("pmu_cycles_per_second");
    CHECK(scenario.has("pmu_page_faults_per_second"));
  }
  scenario.system.share_of_running_time = 1;
  scenario.wait(1s);
  CHECK(scenario.has("pmu_cycles_per_second"));
  CHECK(scenario.system.open_groups() == groups);
  return believed;
}

TEST_CASE("a rival that holds the PMU only while work runs leaves no value") {
  CHECK(believed_beside_rival(0.35, 5, 0s) == std::array{false, false, false});
  CHECK(believed_beside_rival(0.35, 5, 5s) == std::array{false, false, false});
}

TEST_CASE("a rival that also holds the PMU of an idle CPU, or of one that is always busy, bends nothing") {
  for (const double busy_share : {0.1, 1.0}) {
    CHECK(believed_beside_rival(busy_share, 5, 0s) == std::array{true, true, true});
    CHECK(believed_beside_rival(busy_share, 5, 5s) == std::array{false, true, true});
  }
}

TEST_CASE("where idle times cannot tell, the actual cycles do") {
  CHECK(believed_beside_rival(0.6, 1, 5s) == std::array{false, true, true});
  CHECK(believed_beside_rival(0.6, 1.4, 5s) == std::array{false, false, false});
}

}  // namespace
}  // namespace pmu::test
