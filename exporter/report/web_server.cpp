#include "report/web_server.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "http/http_server.h"
#include "report/exposition.h"
#include "report/site.h"
#include "report/text_writer.h"

namespace pmu {
namespace {

HttpLimits limits_for(const WebSettings& settings) {
  // Three of Asio, two of ProcessMeter, a file that is being read, and a connection that has yet to push
  // out another.
  constexpr size_t kOtherDescriptors = 7;
  constexpr size_t kLeastConnections = 2;
  const size_t taken =
      std::min(kOtherDescriptors + settings.listen_addresses.size(), settings.descriptor_budget);
  HttpLimits limits;
  limits.connections = std::clamp(settings.descriptor_budget - taken, kLeastConnections, limits.connections);
  return limits;
}

}  // namespace

struct WebServer::State {
  explicit State(const WebSettings& settings)
      : http(limits_for(settings)),
        site({.telemetry_path = settings.telemetry_path,
              .config_file = settings.config_file,
              .post = [this](std::function<void()> task) { http.post(std::move(task)); }}) {}

  // The site posts to the server until it is destroyed, and the server's thread uses the site until it stops.
  ~State() { http.stop(); }

  HttpServer http;
  Site site;
  std::vector<std::string> addresses;
};

void check_web_settings(const WebSettings& settings) {
  parse_listen_addresses(settings.listen_addresses);
  check_telemetry_path(settings.telemetry_path);
  const WebConfigFile checked(settings.config_file);
}

WebServer::WebServer(const WebSettings& settings) {
  const std::vector<ListenAddress> addresses = parse_listen_addresses(settings.listen_addresses);
  check_telemetry_path(settings.telemetry_path);
  state_ = std::make_unique<State>(settings);
  const bool tls = state_->site.tls_context() != nullptr;
  const std::vector<Listener> listeners = open_listeners(addresses);
  state_->http.start(listeners, state_->site);
  for (const Listener& listener : listeners) {
    state_->addresses.push_back(listener.address);
    spdlog::info("listening on {}{}", listener.address, tls ? " with TLS" : "");
  }
}

WebServer::~WebServer() = default;

void WebServer::publish(SamplerStatus status) {
  state_->site.publish(std::move(status));
}

void WebServer::record_reload(bool successful) {
  state_->site.record_reload(successful);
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
