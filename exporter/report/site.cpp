#include "report/site.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "report/status_page.h"

namespace pmu {
namespace {

Response refusal(Status status, std::string_view text, std::string header) {
  Response response = text_response(status, text);
  response.headers = std::move(header) + "\r\n";
  return response;
}

Response html_response(std::string html) {
  const auto owner = std::make_shared<const std::string>(std::move(html));
  return {.content_type = "text/html; charset=utf-8", .body = {.bytes = *owner, .owner = owner}};
}

}  // namespace

Site::Site(Options options)
    : options_(std::move(options)), config_file_(options_.config_file), passwords_(options_.post) {
  // exporter-toolkit accepts an empty file, but it may be what a failed copy has left.
  const WebConfig& config = config_file_.config();
  if (!options_.config_file.empty() && !config.tls && config.users.empty()) {
    spdlog::warn("the web config {} turns on neither TLS nor basic auth", options_.config_file);
  }
}

void Site::publish(SamplerStatus status) {
  const std::scoped_lock lock(mutex_);
  std::swap(publication_.sampler, status);  // The old one is freed outside the lock.
  ++publication_.revision;
}

void Site::record_reload(bool successful) {
  const std::scoped_lock lock(mutex_);
  publication_.reload_successful = successful;
  ++publication_.revision;
}

std::shared_ptr<ssl_ctx_st> Site::tls_context() {
  config_file_.refresh();
  return config_file_.tls_context();
}

void Site::handle(const Request& request, const Reply& reply) {
  const PageRequest asked{.route = find_route(path_of(request.target), options_.telemetry_path),
                          .reads = request.method == "GET" || request.method == "HEAD",
                          .encoding = choose_encoding(request.accept_encoding)};
  const Users& users = config_file_.config().users;
  if (users.empty() || is_probe(asked.route)) return reply(answer(asked, Verdict::accepted));
  const auto credentials = parse_basic_auth(request.authorization);
  if (!credentials) return reply(answer(asked, Verdict::refused));
  passwords_.check(*credentials, users, request.peer,
                   [this, asked, reply](Verdict verdict) { reply(answer(asked, verdict)); });
}

Response Site::answer(const PageRequest& asked, Verdict verdict) {
  Response response;
  if (verdict == Verdict::refused) {
    response = refusal(Status::unauthorized, "A valid user and password are needed.\n",
                       R"(WWW-Authenticate: Basic realm="pmu-exporter", charset="UTF-8")");
  } else if (verdict == Verdict::busy || (!is_probe(asked.route) && !within_rate_limit())) {
    response = refusal(Status::too_many_requests, "Too many requests.\n", "Retry-After: 1");
  } else if (!asked.reads && asked.route != Route::unknown) {
    response = refusal(Status::method_not_allowed, "Only GET and HEAD are allowed.\n", "Allow: GET, HEAD");
  } else {
    response = serve(asked);
  }
  response.headers += config_file_.config().headers;
  return response;
}

Response Site::serve(const PageRequest& asked) {
  switch (asked.route) {
    case Route::metrics:
      return serve_metrics(asked.encoding);
    case Route::status_page:
      return html_response(render_status_page(publication(), options_.telemetry_path, options_.clock()));
    case Route::healthy:
      return text_response(Status::ok, "Healthy.\n");
    case Route::ready: {
      const Readiness state = readiness(publication().sampler, options_.clock());
      return text_response(is_ready(state) ? Status::ok : Status::unavailable, describe(state));
    }
    case Route::unknown:
      break;
  }
  return text_response(Status::not_found, "Not found. The page at / links to the metrics.\n");
}

Response Site::serve_metrics(std::optional<Encoding> encoding) {
  if (!encoding) return text_response(Status::not_acceptable, "The encodings are gzip and identity.\n");
  return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
          .headers = encoding == Encoding::gzip ? "Vary: Accept-Encoding\r\nContent-Encoding: gzip\r\n"
                                                : "Vary: Accept-Encoding\r\n",
          .body = metrics_page_.body(publication(), options_.clock(), *encoding)};
}

// A token bucket: each request adds an interval to a debt that time pays off.
bool Site::within_rate_limit() {
  const RateLimit& limit = config_file_.config().rate_limit;
  if (limit.interval.count() == 0) return true;
  const std::chrono::duration<double> now = options_.clock();
  const auto debt = std::max(rate_debt_until_, now) - now;
  if (debt / limit.interval > static_cast<double>(limit.burst - 1)) return false;
  rate_debt_until_ = now + debt + limit.interval;
  return true;
}

Publication Site::publication() {
  const std::scoped_lock lock(mutex_);
  const std::optional<bool> web_reload_successful = config_file_.last_reload_successful();
  if (std::exchange(publication_.web_reload_successful, web_reload_successful) != web_reload_successful) {
    ++publication_.revision;
  }
  return publication_;
}

}  // namespace pmu
