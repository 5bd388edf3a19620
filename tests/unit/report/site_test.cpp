#include "report/site.h"

#include <libdeflate.h>

#include <algorithm>
#include <condition_variable>
#include <deque>

#include "fixtures.h"
#include "scratch_tree.h"

namespace pmu::test {
namespace {

using namespace std::chrono_literals;

constexpr const char* kAlice = "Basic YWxpY2U6c2VjcmV0";        // alice:secret
constexpr const char* kMallory = "Basic bWFsbG9yeTpzZWNyZXQ=";  // mallory:secret

// A site whose clock and whose thread's tasks the test moves by hand.
class TestSite {
 public:
  explicit TestSite(const std::string& web_config = "")
      : site({.telemetry_path = "/metrics",
              .config_file = web_config.empty() ? "" : write_config(web_config),
              .post = [this](std::function<void()> task) { post(std::move(task)); },
              .clock = [this] { return now; }}) {}

  // The response is there once it has been given.
  std::shared_ptr<std::optional<Response>> send(const Request& request) {
    auto response = std::make_shared<std::optional<Response>>();
    site.tls_context();
    site.handle(request, [response](Response answer) { *response = std::move(answer); });
    return response;
  }

  Response ask(const Request& request) {
    const auto response = send(request);
    while (!*response) run_next_task();
    return **response;
  }

  Response get(const std::string& path, const std::string& authorization = "") {
    return ask({.method = "GET", .target = path, .authorization = authorization});
  }

  std::string metrics() { return std::string(get("/metrics").body.bytes); }

  void publish_value(double number) { site.publish(Window().add({.series = "pmu_a"}, {{number}}).status()); }

  std::string write_config(const std::string& text) {
    // Replaced, since a rewrite within one tick of the kernel's clock and of the same size cannot be seen.
    files_.write("new.yml", text);
    std::filesystem::rename(files_.path("new.yml"), files_.path("web.yml"));
    return files_.path("web.yml");
  }

 private:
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

  ScratchTree files_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> tasks_;

 public:
  std::chrono::nanoseconds now = Window::kEnd;
  Site site;
};

std::string users(const std::string& name, const std::string& hash) {
  return "basic_auth_users:\n  " + name + ": " + hash + "\n";
}

std::string gunzip(std::string_view compressed) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  std::string text(size_t{1} << 16, '\0');
  size_t size = 0;
  REQUIRE(libdeflate_gzip_decompress(decompressor.get(), compressed.data(), compressed.size(), text.data(),
                                     text.size(), &size) == LIBDEFLATE_SUCCESS);
  return text.substr(0, size);
}

TEST_CASE("before the first window the exporter's own series are served, and it is not ready") {
  TestSite test;
  CHECK(test.get("/-/healthy").status == Status::ok);
  CHECK(test.get("/-/ready").status == Status::unavailable);
  const std::string text = test.metrics();
  for (const char* series :
       {"\npmu_exporter_build_info{version=", "\npmu_exporter_config_last_reload_successful 1",
        "\nprocess_cpu_seconds_total ", "\nprocess_resident_memory_bytes ", "\nprocess_open_fds ",
        "\nprocess_max_fds ", "\nprocess_start_time_seconds "}) {
    CHECK_MESSAGE(contains(text, series), series);
  }
  CHECK(test.metrics() != text);  // The CPU time moves on.
}

TEST_CASE("a window is served for three intervals") {
  TestSite test;
  test.publish_value(5);
  test.now += 3s;
  CHECK(contains(test.metrics(), "\npmu_a{socket=\"0\"} 5\n"));
  CHECK(test.get("/-/ready").status == Status::ok);
  CHECK(contains(test.get("/").body.bytes, "Current values"));

  test.now += 1ms;
  const std::string text = test.metrics();
  CHECK(!contains(text, "pmu_a"));
  CHECK(contains(text, "\npmu_exporter_window_stale 1\n"));
  CHECK(contains(text, "\npmu_window_end_timestamp_seconds 1700000000.5\n"));
  CHECK(!contains(test.get("/").body.bytes, "Current values"));
  CHECK(test.get("/-/ready").status == Status::unavailable);
  CHECK(contains(test.get("/-/ready").body.bytes, "older than three intervals"));
}

TEST_CASE("with no value it is ready only while paused") {
  TestSite test;
  Window window;
  window.add({.series = "pmu_a"}, {{0, Reason::paused}});
  test.site.publish(window.status());
  CHECK(test.get("/-/ready").status == Status::unavailable);
  window.snapshot.health.paused = true;
  test.site.publish(window.status());
  CHECK(test.get("/-/ready").status == Status::ok);
  CHECK(contains(test.metrics(), "\npmu_exporter_paused 1\n"));
}

TEST_CASE("the sampler's health and the cgroup mode are served") {
  TestSite test;
  Window window;
  window.snapshot.health = {false, true, 2, 3, 4, 5, 6};
  window.snapshot.health.cgroups = {"kernel", "permission", "", 7, 8, 9};
  test.site.publish(window.status());
  for (const std::string series :
       {"rotating 1", "open_counters 2", "event_groups 3", "windows_total 4", "plans_total 5",
        "reopened_groups_total 6", "cgroups_watched 7", "cgroups_over_limit 8", "bpf_map_bytes 9",
        R"(cgroup_mode_info{mode="kernel",reason="permission"} 1)"}) {
    CHECK_MESSAGE(contains(test.metrics(), "\npmu_exporter_" + series + "\n"), series);
  }
}

TEST_CASE("scrapes of one window share a body, which a later window leaves as it is") {
  TestSite test;
  const Request gzip{.method = "GET", .target = "/metrics", .accept_encoding = "gzip"};
  test.publish_value(1);
  const Response plain = test.get("/metrics");
  const Response compressed = test.ask(gzip);
  CHECK(plain.content_type == "text/plain; version=0.0.4; charset=utf-8");
  CHECK(contains(compressed.headers, "Content-Encoding: gzip\r\n"));
  CHECK(test.get("/metrics").body.owner == plain.body.owner);
  CHECK(test.ask(gzip).body.owner == compressed.body.owner);

  test.publish_value(2);
  CHECK(contains(gunzip(test.ask(gzip).body.bytes), "pmu_a{socket=\"0\"} 2\n"));
  CHECK(contains(plain.body.bytes, "pmu_a{socket=\"0\"} 1\n"));
  CHECK(gunzip(compressed.body.bytes) == plain.body.bytes);

  test.site.record_reload(false);
  CHECK(contains(test.metrics(), "\npmu_exporter_config_last_reload_successful 0\n"));
}

TEST_CASE("other paths, methods and encodings are refused") {
  TestSite test;
  CHECK(test.get("/metrics/").status == Status::not_found);
  CHECK(test.ask({.method = "POST", .target = "/metrics"}).status == Status::method_not_allowed);
  CHECK(test.ask({.method = "GET", .target = "/metrics", .accept_encoding = "*;q=0"}).status ==
        Status::not_acceptable);
}

TEST_CASE("with users, only the probes are open") {
  TestSite test(users("alice", kSecretHash));
  test.publish_value(1);
  for (const char* path : {"/", "/metrics", "/other"}) {
    CHECK(test.get(path).status == Status::unauthorized);
    CHECK(test.get(path, kMallory).status == Status::unauthorized);
    CHECK(test.get(path, "Basic YWxpY2U6d3Jvbmc=").status == Status::unauthorized);  // alice:wrong
  }
  CHECK(contains(test.get("/").headers, "WWW-Authenticate: Basic"));
  CHECK(test.get("/metrics", kAlice).status == Status::ok);
  CHECK(test.get("/-/healthy").body.bytes == "Healthy.\n");
  CHECK(test.get("/-/ready").body.bytes == "Ready.\n");
}

TEST_CASE("wrong passwords hold up neither a known scraper nor another host's first check") {
  TestSite test(users("alice", kSecretHash) + "  bob: " + kOtherHash + "\n");
  REQUIRE(test.get("/metrics", kAlice).status == Status::ok);
  std::vector<std::shared_ptr<std::optional<Response>>> wrong;
  for (const char first : std::string_view("abcdefghijklmn")) {
    for (const char second : std::string_view("abcdefghij")) {
      const std::string authorization = fmt::format("Basic YTpiaa{}{}", first, second);
      wrong.push_back(test.send({.method = "GET", .target = "/", .authorization = authorization}));
    }
  }
  const auto count = [&wrong](Status status) -> size_t {
    return std::ranges::count_if(wrong,
                                 [status](const auto& each) { return *each && (*each)->status == status; });
  };
  CHECK(count(Status::too_many_requests) == wrong.size() - kMostPendingPasswords - 1);
  const Request alice{.method = "GET", .target = "/metrics", .authorization = kAlice};
  CHECK(test.send(alice)->value().status == Status::ok);

  const Request bob{
      .method = "GET", .target = "/", .authorization = "Basic Ym9iOm90aGVy", .peer = "192.0.2.1"};
  const auto twin = test.send(bob);
  CHECK(test.ask(bob).status == Status::ok);
  CHECK(twin->value().status == Status::ok);
  CHECK(count(Status::unauthorized) == 1);  // The check that was running.
}

TEST_CASE("a changed web config applies at once, but a broken or emptied one does not") {
  TestSite test(users("alice", kSecretHash));
  test.publish_value(1);
  const auto reload_flag = [&test](const char* flag) {
    return contains(test.get("/metrics", kAlice).body.bytes,
                    std::string("\npmu_exporter_web_config_last_reload_successful ") + flag);
  };
  CHECK(reload_flag("1"));
  for (const char* broken : {"", "basic_auth_users: ["}) {
    test.write_config(broken);
    CHECK(test.get("/metrics").status == Status::unauthorized);
    CHECK(reload_flag("0"));
  }
  test.write_config(users("alice", kSecretHash));
  CHECK(reload_flag("1"));
  test.write_config(users("mallory", kSecretHash));
  CHECK(test.get("/metrics", kAlice).status == Status::unauthorized);
  CHECK(test.get("/metrics", kMallory).status == Status::ok);
}

TEST_CASE("the rate limit spares probes, and configured headers are on every response") {
  TestSite test(
      "rate_limit: {interval: 1s, burst: 2}\nhttp_server_config: {headers: {X-Frame-Options: deny}}");
  CHECK(test.get("/metrics").status == Status::ok);
  CHECK(test.get("/").status == Status::ok);
  CHECK(test.get("/metrics").status == Status::too_many_requests);
  CHECK(contains(test.get("/metrics").headers, "X-Frame-Options: deny\r\n"));
  CHECK(test.get("/-/healthy").status == Status::ok);
  test.now += 1s;
  CHECK(test.get("/metrics").status == Status::ok);
  CHECK(test.get("/metrics").status == Status::too_many_requests);
}

}  // namespace
TEST_CASE("routes match whole paths") {
  CHECK(find_route("/metrics", "/metrics") == Route::metrics);
  CHECK(find_route("/metrics/x", "/metrics") == Route::unknown);
  CHECK(find_route("/-/ready/../../metrics", "/metrics") == Route::unknown);
  CHECK(find_route("/", "/") == Route::metrics);
  check_refusal([] { check_telemetry_path("metrics"); }, "must start with /");
  check_refusal([] { check_telemetry_path("/a?b"); }, "cannot hold");
  check_refusal([] { check_telemetry_path("/-/ready"); }, "probe");
}

}  // namespace pmu::test
