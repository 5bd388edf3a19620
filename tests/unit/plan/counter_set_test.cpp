#include <doctest/doctest.h>

#include <vector>

#include "plan/plan.h"

namespace pmu {
namespace {

double kept_off(const std::vector<GroupReading>& row) {
  CounterSet set;
  set.rotates = true;
  return set.share_kept_off(row);
}

TEST_CASE("the time in which none of our groups ran was taken by others") {
  CHECK(kept_off({{100, 50}, {100, 50}}) == 0);
  CHECK(kept_off({{100, 30}, {100, 30}}) == doctest::Approx(0.4));
}

TEST_CASE("a turn that falls between two reads is not taken for another tool's") {
  // The first group has the PMU while the read of the second is held up.
  CHECK(kept_off({{100, 50}, {104, 50}}) == 0);
}

}  // namespace
}  // namespace pmu
