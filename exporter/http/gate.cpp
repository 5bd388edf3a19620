#include "http/gate.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace pmu {

void Gate::handle(const Request& request, const std::shared_ptr<const WebConfig>& config,
                  const Reply& reply) {
  if (config->users.empty() || is_probe(request.path))
    return reply(answer(request, *config, Verdict::accepted));
  const auto credentials = parse_basic_auth(request.authorization);
  if (!credentials) return reply(answer(request, *config, Verdict::refused));
  passwords_.check(*credentials, config->users, request.peer,
                   [=, this](Verdict verdict) { reply(answer(request, *config, verdict)); });
}

Response Gate::answer(const Request& request, const WebConfig& config, Verdict verdict) {
  Response response = choose_response(request, config.rate_limit, verdict);
  response.headers.insert(config.headers.begin(), config.headers.end());
  return response;
}

Response Gate::choose_response(const Request& request, const RateLimit& limit, Verdict verdict) {
  if (verdict == Verdict::refused) {
    return text_response(Status::unauthorized, "A valid user and password are needed.\n",
                         {{"WWW-Authenticate", R"(Basic realm="pmu-exporter", charset="UTF-8")"}});
  }
  if (verdict == Verdict::busy || (!is_probe(request.path) && !within(limit))) {
    return text_response(Status::too_many_requests, "Too many requests.\n", {{"Retry-After", "1"}});
  }
  try {
    return pages_(request);
  } catch (const std::exception& error) {
    spdlog::error("cannot make the page {}: {}", request.path, error.what());
    return text_response(Status::service_unavailable,
                         "The page cannot be made now; the log has the cause.\n");
  }
}

// A token bucket: each request adds an interval to a debt that time pays off.
bool Gate::within(const RateLimit& limit) {
  if (limit.interval.count() == 0) return true;
  const std::chrono::duration<double> now = clock_().time_since_epoch();
  const auto debt = std::max(rate_debt_until_, now) - now;
  if (debt / limit.interval > static_cast<double>(limit.burst - 1)) return false;
  rate_debt_until_ = now + debt + limit.interval;
  return true;
}

}  // namespace pmu
