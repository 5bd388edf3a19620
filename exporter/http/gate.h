#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "http/http_message.h"
#include "http/password_checker.h"
#include "http/web_config.h"

namespace pmu {

// Applies the web config's passwords, rate limit and headers to requests. For the server's thread.
class Gate {
 public:
  using Pages = std::function<Response(const Request&)>;
  using Reply = std::function<void(Response)>;

  Gate(Pages pages, PasswordChecker::Post post, std::function<HttpClock::time_point()> clock = HttpClock::now)
      : pages_(std::move(pages)), passwords_(std::move(post)), clock_(std::move(clock)) {}

  // Calls `reply` once, at once or later.
  void handle(const Request& request, const std::shared_ptr<const WebConfig>& config, const Reply& reply);

 private:
  Response answer(const Request& request, const WebConfig& config, Verdict verdict);
  Response choose_response(const Request& request, const RateLimit& limit, Verdict verdict);
  bool within(const RateLimit& limit);

  Pages pages_;
  PasswordChecker passwords_;
  std::function<HttpClock::time_point()> clock_;
  std::chrono::duration<double> rate_debt_until_{0};
};

}  // namespace pmu
