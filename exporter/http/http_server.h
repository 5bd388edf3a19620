#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "http/gate.h"
#include "http/listen_address.h"

namespace pmu {

// The most descriptors that a server ever holds.
inline constexpr size_t kWebDescriptors = 160;

struct HttpLimits {
  // One more closes the connection that has gone longest without progress.
  size_t connections = 128;
  size_t descriptors = kWebDescriptors;  // Fewer allow fewer connections.
  size_t header_bytes = size_t{16} << 10;
  // The most that slow readers may keep in memory of bodies other than the one last sent.
  size_t old_body_bytes = size_t{64} << 20;

  std::chrono::milliseconds request_time = std::chrono::seconds(10);  // For a handshake and a whole request.
  std::chrono::milliseconds stall_time = std::chrono::seconds(30);    // For any progress of a response.
  std::chrono::milliseconds idle_time = std::chrono::minutes(5);      // Between requests.
};

// HTTP/1.1 and TLS in one thread, which sleeps unless a client acts or a deadline passes.
class HttpServer {
 public:
  // The functions are called in the server's thread.
  struct Options {
    std::vector<ListenAddress> addresses;
    // Asked for each connection and before each request. A connection that was made with another TLS context
    // ends after the response.
    std::function<std::shared_ptr<const WebConfig>()> config;
    Gate::Pages pages;
    HttpLimits limits;
  };

  // Listens before it returns. Throws std::runtime_error with the address and the cause.
  explicit HttpServer(Options options);
  ~HttpServer();

  // With the ports that the kernel chose for port 0.
  std::vector<ListenAddress> addresses() const;

 private:
  class Loop;  // Keeps Asio, which is slow to compile, out of this header.
  std::unique_ptr<Loop> loop_;
};

}  // namespace pmu
