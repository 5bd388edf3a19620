#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/snapshot.h"

namespace pmu {

// The most descriptors that the server ever holds.
inline constexpr size_t kWebDescriptors = 160;

struct WebSettings {
  std::vector<std::string> listen_addresses{"127.0.0.1:10120"};
  std::string telemetry_path = "/metrics";
  std::string config_file;  // TLS and basic auth, in exporter-toolkit's format; empty for neither.
  size_t descriptor_budget = kWebDescriptors;  // A lower one allows fewer connections.
};

// Throws an InputError for a malformed address or path, or a web config that cannot be honoured.
void check_web_settings(const WebSettings& settings);

// Serves the last snapshot in threads of its own, until it is destroyed. Its methods may be called from any
// thread.
class WebServer {
 public:
  // Listens before it returns. Throws an InputError for bad settings, and std::runtime_error if it cannot
  // bind.
  explicit WebServer(const WebSettings& settings);
  WebServer(const WebServer&) = delete;
  WebServer& operator=(const WebServer&) = delete;
  ~WebServer();

  void publish(std::shared_ptr<const Snapshot> snapshot);
  void record_reload(bool successful);

  // With the ports that the kernel chose for port 0.
  std::vector<std::string> bound_addresses() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The snapshot's series in Prometheus's text format, without the process's own.
std::string render_prometheus(const Snapshot& snapshot);

}  // namespace pmu
