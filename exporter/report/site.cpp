#include "report/site.h"

#include "report/status_page.h"

namespace pmu {

void Site::publish(SamplerStatus status) {
  if (status.window) metrics_page_.observe_window(status.window->health);
  const std::scoped_lock lock(mutex_);
  std::swap(publication_.sampler, status);  // The old one is freed outside the lock.
  ++publication_.revision;
}

void Site::record_reload(bool successful) {
  const std::scoped_lock lock(mutex_);
  publication_.reload_successful = successful;
  ++publication_.revision;
}

void Site::record_service(std::optional<bool> web_reload_successful, uint64_t log_lines_dropped) {
  const std::scoped_lock lock(mutex_);
  if (publication_.web_reload_successful != web_reload_successful) ++publication_.revision;
  publication_.web_reload_successful = web_reload_successful;
  if (publication_.log_lines_dropped != log_lines_dropped) ++publication_.revision;
  publication_.log_lines_dropped = log_lines_dropped;
}

Response Site::answer(const Request& request, std::chrono::nanoseconds now) {
  if (request.path != telemetry_path_ && request.path != "/" && !is_probe(request.path)) {
    return text_response(Status::not_found, "Not found. The page at / links to the metrics.\n");
  }
  if (request.method != "GET" && request.method != "HEAD") {
    return text_response(Status::method_not_allowed, "Only GET and HEAD are allowed.\n",
                         {{"Allow", "GET, HEAD"}});
  }
  if (request.path == telemetry_path_) return serve_metrics(choose_encoding(request.accept_encoding), now);
  if (request.path == kHealthyPath) return text_response(Status::ok, "Healthy.\n");
  if (request.path == kReadyPath) {
    const Readiness state = readiness(publication().sampler, now);
    return text_response(state.is_ready ? Status::ok : Status::service_unavailable, state.answer);
  }
  const auto html =
      std::make_shared<const std::string>(render_status_page(publication(), telemetry_path_, now));
  return {.content_type = "text/html; charset=utf-8", .body = {.bytes = *html, .owner = html}};
}

Response Site::serve_metrics(std::optional<Encoding> encoding, std::chrono::nanoseconds now) {
  if (!encoding) return text_response(Status::not_acceptable, "The encodings are gzip and identity.\n");
  Response response{.content_type = "text/plain; version=0.0.4; charset=utf-8"};
  response.body = metrics_page_.body(publication(), now, *encoding);
  response.headers["Vary"] = "Accept-Encoding";
  if (encoding == Encoding::gzip) response.headers["Content-Encoding"] = "gzip";
  return response;
}

Publication Site::publication() {
  const std::scoped_lock lock(mutex_);
  return publication_;
}

}  // namespace pmu
