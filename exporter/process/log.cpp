#include "process/log.h"

#include <fmt/chrono.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <nlohmann/json.hpp>

#include "base/valid_text.h"
#include "process/output.h"

namespace pmu {
namespace {

// A message may quote a whole config file. Its origin is at the start and its cause often at the end.
std::string shorten(std::string_view message) {
  constexpr size_t kKeptAtEachEnd = 1000;
  if (message.size() <= 2 * kKeptAtEachEnd) return std::string(message);
  return fmt::format("{} [...] {}", message.substr(0, kKeptAtEachEnd),
                     message.substr(message.size() - kKeptAtEachEnd));
}

class StderrSink : public spdlog::sinks::base_sink<std::mutex> {
 public:
  // With nowhere to count dropped lines, it waits for room.
  StderrSink(LogStyle style, std::atomic<uint64_t>* dropped_lines)
      : style_(style), dropped_lines_(dropped_lines) {}

 private:
  void sink_it_(const spdlog::details::log_msg& record) override {
    const auto level = spdlog::level::to_string_view(record.level);
    const std::string line = format_log_line(style_, record.time, {level.data(), level.size()},
                                             {record.payload.data(), record.payload.size()});
    if (dropped_lines_ == nullptr) {
      write_all(STDERR_FILENO, line);
      return;
    }
    // The rest of a line that was cut goes first, so that every line arrives whole or not at all.
    if (!unsent_.empty()) unsent_.erase(0, send(unsent_));
    if (const size_t sent = unsent_.empty() ? send(line) : 0; sent == 0) {
      ++*dropped_lines_;
    } else {
      unsent_ = line.substr(sent);
    }
  }

  void flush_() override {}

  // A reader that is only slower than a burst loses nothing, and one that has stalled is waited for once.
  size_t send(std::string_view text) {
    constexpr std::chrono::milliseconds kPatience{100};
    const size_t sent =
        write_in_time(STDERR_FILENO, text, stalled_ ? std::chrono::milliseconds(0) : kPatience);
    stalled_ = sent < text.size();
    return sent;
  }

  LogStyle style_;
  std::atomic<uint64_t>* dropped_lines_;
  std::string unsent_;
  bool stalled_ = false;
};

}  // namespace

std::string format_log_line(LogStyle style, std::chrono::system_clock::time_point time,
                            std::string_view level, std::string_view message) {
  const std::string text = shorten(message);
  if (style == LogStyle::plain) return fmt::format("pmu-exporter: {}: {}\n", level, printable(text));
  const auto since_epoch = std::chrono::floor<std::chrono::milliseconds>(time.time_since_epoch());
  const std::string stamp = fmt::format(
      "{:%FT%T}.{:03}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(time)), since_epoch.count() % 1000);
  if (style == LogStyle::text) return fmt::format("{} {}: {}\n", stamp, level, printable(text));
  // Not as a JSON object, whose destructor allocates and so aborts when memory runs out.
  const std::string quoted =
      nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  return fmt::format(R"({{"time":"{}","level":"{}","msg":{}}})", stamp, level, quoted) + "\n";
}

void start_logging(const LogSettings& settings) {
  auto logger = std::make_shared<spdlog::logger>("", std::make_shared<StderrSink>(settings.style, nullptr));
  logger->set_level(spdlog::level::from_str(settings.level));
  spdlog::set_default_logger(std::move(logger));
}

DroppingLog::DroppingLog(LogStyle style) : previous_(spdlog::default_logger()) {
  auto logger = std::make_shared<spdlog::logger>("", std::make_shared<StderrSink>(style, &dropped_lines_));
  logger->set_level(previous_->level());
  logger->set_error_handler([this](const std::string& /*cause*/) { ++dropped_lines_; });
  spdlog::set_default_logger(std::move(logger));
}

DroppingLog::~DroppingLog() {
  spdlog::set_default_logger(previous_);
}

}  // namespace pmu
