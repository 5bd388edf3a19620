#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "http/http_message.h"

namespace pmu {

// What the pool needs to know of a connection.
struct PooledConnection {
  virtual ~PooledConnection() = default;

  virtual void close_socket() = 0;

  HttpClock::time_point last_progress;
  HttpClock::time_point deadline;
  bool answering = false;  // From a whole request to the end of its response.
  Body body;               // While a response is being sent.
};

// The open connections, and the rules for which of them has to go.
class ConnectionPool {
 public:
  size_t size() const { return connections_.size(); }

  void add(std::shared_ptr<PooledConnection> connection) { connections_.push_back(std::move(connection)); }

  // Does nothing if the connection is closed already.
  void close(PooledConnection& connection);

  // Spares those that are being answered, as long as they are fewer than half. So neither a flood of idle
  // clients cuts a download short, nor do stalled readers leave a newcomer to be the next to go.
  void close_longest_waiting();

  void close_overdue(HttpClock::time_point now);

  // Closes the slowest readers of bodies other than `newest`, until those that remain fit in `most_bytes`.
  void limit_old_bodies(const Body& newest, size_t most_bytes);

  std::optional<HttpClock::time_point> next_deadline() const;

 private:
  std::vector<std::shared_ptr<PooledConnection>> connections_;
};

}  // namespace pmu
