#include "http/http_server.h"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <array>
#include <regex>

#include "base/descriptor.h"
#include "http/connection_pool.h"
#include "web_fixtures.h"

namespace pmu::test {
namespace {

using namespace std::chrono_literals;

constexpr size_t kLargeBytes = size_t{32} << 20;

// Answers with the path, or for /large with more than a socket's buffers hold.
Response echo(const Request& request) {
  const auto text = std::make_shared<std::string>(
      request.path == "/large" ? std::string(kLargeBytes, 'x') : request.path + request.accept_encoding);
  return {.body = {.bytes = *text, .owner = text}};
}

struct TestServer {
  explicit TestServer(const HttpLimits& limits = {}, uint16_t wanted_port = 0)
      : server({.addresses = {{"127.0.0.1", wanted_port}},
                .config = [] { return std::make_shared<const WebConfig>(); },
                .pages = echo,
                .limits = limits}) {}

  HttpServer server;
  uint16_t port = server.addresses().front().port;
};

class Client {
 public:
  explicit Client(const TestServer& server) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    const timeval patience{.tv_sec = 60};
    setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in address{AF_INET, htons(server.port), {htonl(INADDR_LOOPBACK)}};
    REQUIRE(connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0);
  }

  Client& send(std::string_view bytes) {
    REQUIRE(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes));
    return *this;
  }

  // What arrives until it ends with `end` or, without one, until the server closes.
  std::string read(std::string_view end = "") {
    std::string received;
    std::array<char, 65536> chunk{};
    while (end.empty() || !received.ends_with(end)) {
      const ssize_t size = recv(socket_.get(), chunk.data(), chunk.size(), 0);
      REQUIRE(size >= 0);
      if (size == 0) break;
      received.append(chunk.data(), size);
    }
    return received;
  }

  bool is_answered() { return send("GET /ping HTTP/1.1\r\n\r\n").read("/ping").ends_with("/ping"); }

 private:
  Descriptor socket_;
};

TEST_CASE("requests may be split, pipelined and kept alive") {
  const TestServer server;
  Client client(server);
  CHECK(client.send("GET /a HTTP/1.1\r\nHost: x\r\n\r\nGET /b HT")
            .read("/a")
            .starts_with("HTTP/1.1 200 OK\r\n"));
  const std::string rest = client
                               .send(
                                   "TP/1.1\r\naccept-encoding: x\r\nAccept-Encoding: y\r\n\r\n\r\n"
                                   "HEAD /head HTTP/1.1\r\nConnection: close\r\n\r\n")
                               .read();
  CHECK(contains(rest, "Connection: keep-alive\r\n\r\n/bx,y,HTTP/1.1 200 OK"));
  CHECK(rest.ends_with("Content-Length: 5\r\nCache-Control: no-store\r\nConnection: close\r\n\r\n"));
}

TEST_CASE("a head has what caches and clients need") {
  const TestServer server;
  const std::regex expected(
      "HTTP/1.1 200 OK\r\nDate: [A-Z][a-z]{2}, \\d\\d [A-Z][a-z]{2} \\d{4} \\d\\d:\\d\\d:\\d\\d GMT\r\n"
      "Content-Type: text/plain; charset=utf-8\r\nContent-Length: 2\r\nCache-Control: no-store\r\n"
      "Connection: close\r\n\r\n/a");
  CHECK(std::regex_match(Client(server).send("GET /a HTTP/1.0\r\n\r\n").read(), expected));
}

TEST_CASE("HTTP/1.0 closes, after the whole of a large body") {
  const TestServer server;
  const std::string response = Client(server).send("GET /large HTTP/1.0\r\n\r\n").read();
  CHECK(response.size() - response.find("\r\n\r\n") == kLargeBytes + 4);
}

TEST_CASE("a request's body is never taken for a request") {
  const TestServer server;
  for (const std::string framing : {"Content-Length: 24", "Transfer-Encoding: chunked"}) {
    const std::string request = "POST /a HTTP/1.1\r\n" + framing + "\r\n\r\nGET /hidden HTTP/1.1\r\n\r\n";
    CHECK(Client(server).send(request).read().ends_with("Connection: close\r\n\r\n/a"));
  }
}

TEST_CASE("malformed and oversized requests are refused") {
  const TestServer server;
  CHECK(Client(server).send("hello\r\n\r\n").read().starts_with("HTTP/1.1 400 "));
  CHECK(Client(server).send("hello\n").read().starts_with("HTTP/1.1 400 "));
  CHECK(Client(server)
            .send("GET / HTTP/1.1\r\nA: " + std::string(20000, 'a'))
            .read()
            .starts_with("HTTP/1.1 431 "));
  CHECK(Client(server).send("GET /" + std::string(20000, 'a')).read().starts_with("HTTP/1.1 431 "));
  const std::string cookie = "GET /a HTTP/1.0\r\nCookie: " + std::string(12000, 'a') + "\r\n\r\n";
  CHECK(Client(server).send(cookie).read().starts_with("HTTP/1.1 200 "));
}

TEST_CASE("a silent client is closed at its deadline") {
  SUBCASE("before a request") {
    const TestServer server({.request_time = 10ms});
    CHECK(Client(server).read().empty());
  }
  SUBCASE("between requests") {
    const TestServer server({.request_time = 1h, .stall_time = 1h, .idle_time = 10ms});
    CHECK(Client(server).send("GET /a HTTP/1.1\r\n\r\n").read().ends_with("/a"));
  }
}

TEST_CASE("at the cap, the connection that has waited longest gives way") {
  const TestServer server({.connections = 2, .request_time = 1h});
  Client first(server);
  Client second(server);
  REQUIRE(second.is_answered());
  REQUIRE(first.is_answered());
  CHECK(Client(server).is_answered());
  CHECK(second.read().empty());
  CHECK(first.is_answered());
}

TEST_CASE("a port that is taken is named") {
  const TestServer server;
  CHECK_THROWS_WITH(
      TestServer({}, server.port),
      ("cannot listen on 127.0.0.1:" + std::to_string(server.port) + ": Address already in use").c_str());
}

struct Reader final : PooledConnection {
  void close_socket() override { closed = true; }
  bool closed = false;
};

// Each has made progress later than the one before.
std::vector<std::shared_ptr<Reader>> add_readers(ConnectionPool& pool, int count) {
  std::vector<std::shared_ptr<Reader>> readers;
  for (int index = 0; index < count; ++index) {
    readers.push_back(std::make_shared<Reader>());
    readers.back()->last_progress += std::chrono::seconds(index);
    pool.add(readers.back());
  }
  return readers;
}

TEST_CASE("idle clients give way before a download, unless downloads are half of all") {
  ConnectionPool pool;
  const auto readers = add_readers(pool, 3);
  readers[0]->answering = true;
  pool.close_longest_waiting();
  CHECK(readers[1]->closed);
  pool.close_longest_waiting();
  CHECK(readers[0]->closed);
  CHECK(!readers[2]->closed);
}

TEST_CASE("slow readers cannot keep more than a limit of old bodies alive") {
  const auto make_body = [] { return Body{.bytes = "0123456789", .owner = std::make_shared<int>()}; };
  const std::array bodies{make_body(), make_body(), make_body(), make_body()};
  ConnectionPool pool;
  const auto readers = add_readers(pool, 5);
  for (size_t reader = 0; const size_t body : {3, 0, 1, 2, 2}) readers[reader++]->body = bodies.at(body);
  pool.limit_old_bodies(bodies[3], 20);
  CHECK(pool.size() == 4);
  CHECK(readers[1]->closed);
  pool.limit_old_bodies(bodies[3], 5);
  CHECK(pool.size() == 3);
  CHECK(readers[2]->closed);
}

}  // namespace
}  // namespace pmu::test
