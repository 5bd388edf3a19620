#pragma once

#include <chrono>
#include <mutex>
#include <string>

#include "http/http_message.h"
#include "report/metrics_page.h"
#include "report/publication.h"

namespace pmu {

// Chooses the page that answers a request.
class Site {
 public:
  explicit Site(std::string telemetry_path) : telemetry_path_(std::move(telemetry_path)) {}

  // These three may be called from any thread, and wake none.
  void publish(SamplerStatus status);
  void record_reload(bool successful);
  void record_service(std::optional<bool> web_reload_successful, uint64_t log_lines_dropped);

  // For one thread. `now` is by boot_clock_now.
  Response answer(const Request& request, std::chrono::nanoseconds now);

 private:
  Response serve_metrics(std::optional<Encoding> encoding, std::chrono::nanoseconds now);
  Publication publication();

  std::string telemetry_path_;
  MetricsPage metrics_page_;

  std::mutex mutex_;
  Publication publication_;  // Under mutex_.
};

}  // namespace pmu
