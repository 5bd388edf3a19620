#include "process/log.h"

#include <doctest/doctest.h>

namespace pmu {

TEST_CASE("a message cannot forge a line of the log") {
  const auto time = std::chrono::system_clock::time_point(std::chrono::milliseconds(86'400'007));
  CHECK(format_log_line(LogStyle::text, time, "info", "a\nb") == "1970-01-02T00:00:00.007Z info: a\\nb\n");
  CHECK(format_log_line(LogStyle::plain, time, "error", "a\nb") == "pmu-exporter: error: a\\nb\n");
  CHECK(format_log_line(LogStyle::json, time, "info", "a\"\n\xFF") ==
        R"({"time":"1970-01-02T00:00:00.007Z","level":"info","msg":"a\"\n\ufffd"})"
        "\n");
}

TEST_CASE("a huge message loses its middle") {
  const std::string line =
      format_log_line(LogStyle::plain, {}, "error", std::string(100'000, 'x') + " is bad");
  CHECK(line.size() < 2100);
  CHECK(line.ends_with("x is bad\n"));
}

}  // namespace pmu
