#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "http/http_server.h"
#include "http/password_checker.h"
#include "http/web_config_file.h"
#include "report/metrics_page.h"
#include "report/publication.h"
#include "report/routes.h"

namespace pmu {

// Decides who may ask for what, and answers. It knows nothing of sockets.
class Site final : public HttpService {
 public:
  struct Options {
    std::string telemetry_path;
    std::string config_file;
    PasswordChecker::Post post;
    std::function<std::chrono::nanoseconds()> clock = boot_clock_now;
  };

  // Throws an InputError for a web config that cannot be honoured.
  explicit Site(Options options);

  // These two may be called from any thread, and wake none.
  void publish(SamplerStatus status);
  void record_reload(bool successful);

  std::shared_ptr<ssl_ctx_st> tls_context() override;
  void handle(const Request& request, const Reply& reply) override;

 private:
  // What a request asks for.
  struct PageRequest {
    Route route = Route::unknown;
    bool reads = false;  // GET or HEAD.
    std::optional<Encoding> encoding;
  };

  Response answer(const PageRequest& asked, Verdict verdict);
  Response serve(const PageRequest& asked);
  Response serve_metrics(std::optional<Encoding> encoding);
  bool within_rate_limit();
  Publication publication();

  Options options_;
  WebConfigFile config_file_;
  PasswordChecker passwords_;
  MetricsPage metrics_page_;
  std::chrono::duration<double> rate_debt_until_{0};

  std::mutex mutex_;
  Publication publication_;  // Under mutex_.
};

}  // namespace pmu
