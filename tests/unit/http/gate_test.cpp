#include "http/gate.h"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "web_fixtures.h"

namespace pmu::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* kAlice = "Basic YWxpY2U6c2VjcmV0";        // alice:secret
constexpr const char* kMallory = "Basic bWFsbG9yeTpzZWNyZXQ=";  // mallory:secret

class TaskQueue {
 public:
  void post(std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    posted_.notify_one();
  }

  void run_next_task() {
    std::unique_lock lock(mutex_);
    REQUIRE(posted_.wait_for(lock, 60s, [this] { return !tasks_.empty(); }));
    const auto task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }

 private:
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> tasks_;
};

Response any_page(const Request& request) {
  if (request.path == "/huge") throw std::bad_alloc();
  return {};
}

// A gate whose clock and whose thread's tasks the test moves by hand.
class TestGate {
 public:
  explicit TestGate(const std::string& web_config) { configure(web_config); }

  void configure(const std::string& text) {
    config_ = std::make_shared<WebConfig>(parse_web_config(text, "web.yml"));
  }

  // The response is there once it has been given.
  std::shared_ptr<std::optional<Response>> send(const Request& request) {
    auto response = std::make_shared<std::optional<Response>>();
    gate_.handle(request, config_, [response](Response answer) { *response = std::move(answer); });
    return response;
  }

  Response ask(const Request& request) {
    const auto response = send(request);
    while (!*response) tasks_->run_next_task();
    return **response;
  }

  Response get(const std::string& path, const std::string& authorization = "") {
    return ask({.method = "GET", .path = path, .authorization = authorization});
  }

  HttpClock::time_point now;

 private:
  std::shared_ptr<const WebConfig> config_;
  std::shared_ptr<TaskQueue> tasks_ = std::make_shared<TaskQueue>();
  Gate gate_{any_page, [tasks = tasks_](std::function<void()> task) { tasks->post(std::move(task)); },
             [this] { return now; }};
};

std::string users(const std::string& name, const std::string& hash) {
  return "basic_auth_users:\n  " + name + ": " + hash + "\n";
}

TEST_CASE("with users, only the probes are open") {
  TestGate test(users("alice", kSecretHash));
  for (const char* path : {"/", "/metrics", "/-/ready/../../metrics"}) {
    CHECK(test.get(path).status == Status::unauthorized);
    CHECK(test.get(path, kMallory).status == Status::unauthorized);
    CHECK(test.get(path, "Basic YWxpY2U6d3Jvbmc=").status == Status::unauthorized);  // alice:wrong
  }
  CHECK(test.get("/").headers.at("WWW-Authenticate").starts_with("Basic"));
  CHECK(test.get("/metrics", kAlice).status == Status::ok);
  CHECK(test.get("/-/healthy").status == Status::ok);
  CHECK(test.get("/-/ready").status == Status::ok);
}

TEST_CASE("a remembered verdict ends with its user") {
  TestGate test(users("alice", kSecretHash));
  CHECK(test.get("/metrics", kAlice).status == Status::ok);
  CHECK(test.get("/metrics", kMallory).status == Status::unauthorized);
  test.configure(users("mallory", kSecretHash));
  CHECK(test.get("/metrics", kAlice).status == Status::unauthorized);
  CHECK(test.get("/metrics", kMallory).status == Status::ok);
}

TEST_CASE("a page that runs out of memory is still answered, also after a password check") {
  TestGate test(users("alice", kSecretHash));
  CHECK(test.get("/huge", kAlice).status == Status::service_unavailable);
  CHECK(test.get("/metrics", kAlice).status == Status::ok);
}

TEST_CASE("wrong passwords hold up neither a known scraper nor another host's first check") {
  TestGate test(users("alice", kSecretHash) + "  bob: " + kOtherHash + "\n");
  REQUIRE(test.get("/metrics", kAlice).status == Status::ok);
  std::vector<std::shared_ptr<std::optional<Response>>> wrong;
  for (const char first : std::string_view("abcdefghijklmn")) {
    for (const char second : std::string_view("abcdefghij")) {
      const std::string authorization = fmt::format("Basic YTpiaa{}{}", first, second);
      wrong.push_back(test.send({.method = "GET", .path = "/", .authorization = authorization}));
    }
  }
  const auto count = [&wrong](Status status) -> size_t {
    return std::ranges::count_if(wrong,
                                 [status](const auto& each) { return *each && (*each)->status == status; });
  };
  CHECK(count(Status::too_many_requests) == wrong.size() - kMostPendingPasswords - 1);
  const Request alice{.method = "GET", .path = "/metrics", .authorization = kAlice};
  CHECK(test.send(alice)->value().status == Status::ok);

  const Request bob{.method = "GET", .path = "/", .authorization = "Basic Ym9iOm90aGVy", .peer = "192.0.2.1"};
  const auto twin = test.send(bob);
  CHECK(test.ask(bob).status == Status::ok);
  CHECK(twin->value().status == Status::ok);
  CHECK(count(Status::unauthorized) == 1);  // The check that was running.
}

TEST_CASE("the rate limit spares probes, and configured headers are on every response") {
  TestGate test(
      "rate_limit: {interval: 1s, burst: 2}\nhttp_server_config: {headers: {X-Frame-Options: deny}}");
  CHECK(test.get("/metrics").status == Status::ok);
  CHECK(test.get("/").status == Status::ok);
  CHECK(test.get("/metrics").status == Status::too_many_requests);
  CHECK(test.get("/metrics").headers.at("X-Frame-Options") == "deny");
  CHECK(test.get("/-/healthy").status == Status::ok);
  test.now += 1s;
  CHECK(test.get("/metrics").status == Status::ok);
  CHECK(test.get("/metrics").status == Status::too_many_requests);
}

}  // namespace
}  // namespace pmu::test
