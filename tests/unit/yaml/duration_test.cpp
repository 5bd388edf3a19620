#include "yaml/duration.h"

#include <doctest/doctest.h>

namespace pmu {
namespace {

using namespace std::chrono_literals;

TEST_CASE("durations as Prometheus, Go and people write them") {
  for (const char* text :
       {"90s", "1m30s", "1.5m", "1M30S", " 1m 30s ", "90 seconds", "90000ms", "0h1min30sec"}) {
    CAPTURE(text);
    CHECK(parse_duration(text) == 90s);
  }
  CHECK(parse_duration("0.1s") == 100ms);
  CHECK(parse_duration("1d") == 24h);
}

TEST_CASE("a duration with no unit, or that is no number, is refused") {
  for (const char* text :
       {"", "15", "1m30", "s", "-5s", "1,5s", "1..5s", "1e3s", "15x", "99999999999999999999h"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_duration(text));
  }
}

TEST_CASE("durations are printed in a form that parses") {
  CHECK(format_duration(100ms) == "100ms");
  CHECK(format_duration(1500ms) == "1.5s");
  CHECK(parse_duration(format_duration(24h)) == 24h);
}

}  // namespace
}  // namespace pmu
