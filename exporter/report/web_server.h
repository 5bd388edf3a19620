#pragma once

#include <memory>
#include <string>
#include <vector>

#include "http/web_settings.h"
#include "model/snapshot.h"

namespace pmu {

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

  void publish(SamplerStatus status);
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
