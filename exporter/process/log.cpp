#include "process/log.h"

#include <fmt/chrono.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <nlohmann/json.hpp>

#include "base/valid_text.h"

namespace pmu {
namespace {

// A message may quote a whole config file. Its origin is at the start and its cause often at the end.
std::string shorten(std::string_view message) {
  constexpr size_t kKeptAtEachEnd = 1000;
  if (message.size() <= 2 * kKeptAtEachEnd) return std::string(message);
  return fmt::format("{} [...] {}", message.substr(0, kKeptAtEachEnd),
                     message.substr(message.size() - kKeptAtEachEnd));
}

class LineFormatter : public spdlog::formatter {
 public:
  explicit LineFormatter(LogStyle style) : style_(style) {}

  void format(const spdlog::details::log_msg& record, spdlog::memory_buf_t& line) override {
    const auto level = spdlog::level::to_string_view(record.level);
    line.append(format_log_line(style_, record.time, {level.data(), level.size()},
                                {record.payload.data(), record.payload.size()}));
  }

  std::unique_ptr<formatter> clone() const override { return std::make_unique<LineFormatter>(style_); }

 private:
  LogStyle style_;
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
  const nlohmann::ordered_json record{{"time", stamp}, {"level", level}, {"msg", text}};
  return record.dump(-1, ' ', true, nlohmann::ordered_json::error_handler_t::replace) + "\n";
}

void start_logging(const LogSettings& settings) {
  auto logger = std::make_shared<spdlog::logger>("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_formatter(std::make_unique<LineFormatter>(settings.style));
  logger->set_level(spdlog::level::from_str(settings.level));
  spdlog::set_default_logger(std::move(logger));
}

void log_failure(std::string_view message) {
  spdlog::error("{}", message);
}

}  // namespace pmu
