#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace spdlog {
class logger;
}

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

// While it lives, lines that stderr has no room for are dropped, so that no thread of a service hangs on a
// stalled reader. Make and destroy it while there is no other thread.
class DroppingLog {
 public:
  explicit DroppingLog(LogStyle style);
  DroppingLog(const DroppingLog&) = delete;
  DroppingLog& operator=(const DroppingLog&) = delete;
  ~DroppingLog();

  uint64_t dropped_lines() const { return dropped_lines_; }

 private:
  std::shared_ptr<spdlog::logger> previous_;
  std::atomic<uint64_t> dropped_lines_ = 0;
};

// Ends with its only newline, whatever the message holds.
std::string format_log_line(LogStyle style, std::chrono::system_clock::time_point time,
                            std::string_view level, std::string_view message);

}  // namespace pmu
