#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace pmu {

enum class LogStyle : uint8_t {
  plain,  // For a command that someone is watching: no time.
  text,
  json,
};

struct LogSettings {
  std::string level = "info";  // debug, info, warn or error.
  LogStyle style = LogStyle::plain;
};

// Sends the log to stderr. Call it before any thread starts.
void start_logging(const LogSettings& settings);

// Ends with its only newline, whatever the message holds.
std::string format_log_line(LogStyle style, std::chrono::system_clock::time_point time,
                            std::string_view level, std::string_view message);

// Why the program is about to exit.
void log_failure(std::string_view message);

}  // namespace pmu
