#include "http/connection_pool.h"

#include <algorithm>
#include <functional>
#include <set>

namespace pmu {

void ConnectionPool::close(PooledConnection& connection) {
  const auto entry = std::ranges::find(connections_, &connection, &std::shared_ptr<PooledConnection>::get);
  if (entry == connections_.end()) return;
  connection.close_socket();
  connections_.erase(entry);
}

void ConnectionPool::close_longest_waiting() {
  if (connections_.empty()) return;
  const size_t answering = std::ranges::count(connections_, true, &PooledConnection::answering);
  const bool spare_answering = 2 * answering < connections_.size();
  const auto claim = [spare_answering](const auto& connection) {
    return std::pair(spare_answering && connection->answering, connection->last_progress);
  };
  close(**std::ranges::min_element(connections_, {}, claim));
}

void ConnectionPool::close_overdue(HttpClock::time_point now) {
  for (const auto& connection : std::vector(connections_)) {
    if (connection->deadline <= now) close(*connection);
  }
}

void ConnectionPool::limit_old_bodies(const Body& newest, size_t most_bytes) {
  std::vector<PooledConnection*> readers;
  for (const auto& connection : connections_) {
    if (connection->body.owner && connection->body.owner != newest.owner) readers.push_back(connection.get());
  }
  std::ranges::sort(readers, std::greater(), &PooledConnection::last_progress);
  std::set<const void*> kept;
  size_t kept_bytes = 0;
  for (PooledConnection* reader : readers) {
    const Body& body = reader->body;
    if (kept.contains(body.owner.get())) continue;
    // One old body always stays, or a page past the limit would never reach a scraper that a window
    // overtakes.
    if (!kept.empty() && kept_bytes + body.bytes.size() > most_bytes) {
      close(*reader);
      continue;
    }
    kept.insert(body.owner.get());
    kept_bytes += body.bytes.size();
  }
}

std::optional<HttpClock::time_point> ConnectionPool::next_deadline() const {
  if (connections_.empty()) return std::nullopt;
  return (*std::ranges::min_element(connections_, {}, &PooledConnection::deadline))->deadline;
}

}  // namespace pmu
