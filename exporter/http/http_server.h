#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "http/http_message.h"
#include "http/listener.h"

struct ssl_ctx_st;

namespace pmu {

struct HttpLimits {
  // One more closes the connection that has gone longest without progress.
  size_t connections = 128;
  size_t header_bytes = size_t{16} << 10;
  // The most that slow readers may keep in memory of bodies other than the one last sent.
  size_t old_body_bytes = size_t{64} << 20;

  std::chrono::milliseconds request_time = std::chrono::seconds(10);  // For a handshake and a whole request.
  std::chrono::milliseconds stall_time = std::chrono::seconds(30);    // For any progress of a response.
  std::chrono::milliseconds idle_time = std::chrono::minutes(5);      // Between requests.
};

// What a server serves. Its methods are called in the server's thread.
class HttpService {
 public:
  using Reply = std::function<void(Response)>;

  HttpService() = default;
  HttpService(const HttpService&) = delete;
  HttpService& operator=(const HttpService&) = delete;
  virtual ~HttpService() = default;

  // Null for plain HTTP. Asked for each connection and before each request: a connection that was made with
  // another context ends after the response.
  virtual std::shared_ptr<ssl_ctx_st> tls_context() = 0;

  // Calls `reply` once, at once or later, in the server's thread.
  virtual void handle(const Request& request, const Reply& reply) = 0;
};

// HTTP/1.1 and TLS in one thread, which sleeps unless a client acts or a deadline passes.
class HttpServer {
 public:
  explicit HttpServer(const HttpLimits& limits);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  // The service must live until the server has stopped. The listeners need not.
  void start(const std::vector<Listener>& listeners, HttpService& service);

  // Runs the task in the server's thread. May be called from any thread.
  void post(std::function<void()> task);

  // Waits for the thread to end. Tasks that are posted afterwards never run.
  void stop();

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace pmu
