#include "web/server.h"

#include <spdlog/spdlog.h>

#include <mutex>

#include "base/input_error.h"
#include "web/exposition.h"
#include "web/http_server.h"
#include "web/metrics_page.h"
#include "web/routes.h"
#include "web/text_writer.h"

namespace pmu {

struct WebServer::State final : HttpService {
  std::shared_ptr<ssl_ctx_st> tls_context() override { return nullptr; }
  void handle(const Request& request, const Reply& reply) override {
    const Publication current = [this] {
      const std::scoped_lock lock(mutex);
      return publication;
    }();
    const Route route = find_route(path_of(request.target), telemetry_path);
    if (route == Route::healthy) return reply(text_response(Status::ok, "Healthy.\n"));
    if (route == Route::ready) {
      const Readiness state = readiness(current.snapshot.get(), boot_clock_now());
      return reply(text_response(is_ready(state) ? Status::ok : Status::unavailable, describe(state)));
    }
    if (route != Route::metrics) return reply(text_response(Status::not_found, "Not found.\n"));
    const Encoding encoding = choose_encoding(request.accept_encoding).value_or(Encoding::identity);
    reply({.content_type = "text/plain; version=0.0.4; charset=utf-8",
           .headers = encoding == Encoding::gzip ? "Content-Encoding: gzip\r\n" : "",
           .body = page.body(current, boot_clock_now(), encoding)});
  }

  std::string telemetry_path;
  std::vector<std::string> addresses;
  std::mutex mutex;
  Publication publication;
  MetricsPage page;
  HttpServer http{*this, {}};
};

void check_web_settings(const WebSettings& settings) {
  parse_listen_addresses(settings.listen_addresses);
  check_telemetry_path(settings.telemetry_path);
  if (!settings.config_file.empty()) throw InputError("--web.config.file is not supported yet");
}

WebServer::WebServer(const WebSettings& settings) : state_(std::make_unique<State>()) {
  check_web_settings(settings);
  state_->telemetry_path = settings.telemetry_path;
  std::vector<Listener> listeners = open_listeners(parse_listen_addresses(settings.listen_addresses));
  for (const Listener& listener : listeners) {
    state_->addresses.push_back(listener.address);
    spdlog::info("listening on {}", listener.address);
  }
  state_->http.start(listeners);
}

WebServer::~WebServer() = default;

void WebServer::publish(std::shared_ptr<const Snapshot> snapshot) {
  const std::scoped_lock lock(state_->mutex);
  state_->publication.snapshot.swap(snapshot);
  ++state_->publication.revision;
}

void WebServer::record_reload(bool successful) {
  const std::scoped_lock lock(state_->mutex);
  state_->publication.reload_successful = successful;
  ++state_->publication.revision;
}

std::vector<std::string> WebServer::bound_addresses() const {
  return state_->addresses;
}

std::string render_prometheus(const Snapshot& snapshot) {
  const SeriesLayout layout = lay_out(*snapshot.table);
  fmt::memory_buffer text;
  TextWriter writer(text);
  Exposition({.snapshot = &snapshot, .layout = &layout}).send_to(writer);
  return fmt::to_string(text);
}

}  // namespace pmu
