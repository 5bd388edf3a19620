#include "report/site.h"

#include <libdeflate.h>

#include "fixtures.h"

namespace pmu::test {
namespace {

using namespace std::chrono_literals;

// A site whose clock the test moves by hand.
struct TestSite {
  Response ask(const Request& request) { return site.answer(request, now); }
  Response get(const std::string& path) { return ask({.method = "GET", .path = path}); }
  std::string metrics() { return std::string(get("/metrics").body.bytes); }
  void publish_value(double number) { site.publish(Window().add({.series = "pmu_a"}, {{number}}).status()); }

  std::chrono::nanoseconds now = Window::kEnd;
  Site site{"/metrics"};
};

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
  CHECK(test.get("/-/ready").status == Status::service_unavailable);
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
  CHECK(!contains(text, "pmu_window_seconds_total"));
  CHECK(contains(text, "\npmu_exporter_window_stale 1\n"));
  CHECK(contains(text, "\npmu_window_end_timestamp_seconds 1700000000.5\n"));
  CHECK(!contains(test.get("/").body.bytes, "Current values"));
  CHECK(test.get("/-/ready").status == Status::service_unavailable);
  CHECK(contains(test.get("/-/ready").body.bytes, "older than three intervals"));
}

TEST_CASE("with no value it is ready only while paused") {
  TestSite test;
  Window window;
  window.add({.series = "pmu_a"}, {{0, Reason::paused}});
  test.site.publish(window.status());
  CHECK(test.get("/-/ready").status == Status::service_unavailable);
  window.snapshot.health.paused = true;
  test.site.publish(window.status());
  CHECK(test.get("/-/ready").status == Status::ok);
  CHECK(contains(test.metrics(), "\npmu_exporter_paused 1\n"));
}

TEST_CASE("the sampler's health and the cgroup mode are served") {
  TestSite test;
  Window window;
  window.snapshot.health = {false, true, 2, 3, 4, 5, 6, 10};
  window.snapshot.health.cgroups = {"kernel", "permission", "", 7, 8, 9};
  test.site.publish(window.status());
  for (const std::string series :
       {"rotating 1", "open_counters 2", "event_groups 3", "windows_total 4", "plans_total 5",
        "reopened_groups_total 6", "sampler_failures_total 10", "cgroups_watched 7", "cgroups_over_limit 8",
        "bpf_map_bytes 9", R"(cgroup_mode_info{mode="kernel",reason="permission"} 1)"}) {
    CHECK_MESSAGE(contains(test.metrics(), "\npmu_exporter_" + series + "\n"), series);
  }

  window.snapshot.health.cgroups = {"bpf"};
  test.site.publish(window.status());
  CHECK(contains(test.metrics(), R"(mode="bpf")"));
  CHECK(!contains(test.metrics(), R"(mode="kernel")"));
  window.snapshot.health.cgroups.reset();
  test.site.publish(window.status());
  CHECK(!contains(test.metrics(), "cgroup"));
}

TEST_CASE("each window's cost is observed once, scraped or not, and so is each scrape's") {
  TestSite test;
  test.metrics();
  test.metrics();
  Window window;
  for (const uint64_t number : {1, 2, 2, 3}) {
    window.snapshot.health = {.windows = number, .window_cost_seconds = 0.25};
    test.site.publish(window.status());
  }
  for (const std::string series :
       {"window_cost_seconds_count 3", "window_cost_seconds_sum 0.75", "scrape_cost_seconds_count 2"})
    CHECK_MESSAGE(contains(test.metrics(), "\npmu_exporter_" + series + "\n"), series);
}

TEST_CASE("scrapes of one window share a body, which a later window leaves as it is") {
  TestSite test;
  const Request gzip{.method = "GET", .path = "/metrics", .accept_encoding = "gzip"};
  test.publish_value(1);
  const Response plain = test.get("/metrics");
  const Response compressed = test.ask(gzip);
  CHECK(plain.content_type == "text/plain; version=0.0.4; charset=utf-8");
  CHECK(compressed.headers.at("Content-Encoding") == "gzip");
  CHECK(test.get("/metrics").body.owner == plain.body.owner);
  CHECK(test.ask(gzip).body.owner == compressed.body.owner);

  test.publish_value(2);
  CHECK(contains(gunzip(test.ask(gzip).body.bytes), "pmu_a{socket=\"0\"} 2\n"));
  CHECK(contains(plain.body.bytes, "pmu_a{socket=\"0\"} 1\n"));
  CHECK(gunzip(compressed.body.bytes) == plain.body.bytes);

  test.site.record_reload(false);
  CHECK(contains(test.metrics(), "\npmu_exporter_config_last_reload_successful 0\n"));
  test.site.record_service(false, 0);
  CHECK(contains(test.metrics(), "\npmu_exporter_web_config_last_reload_successful 0\n"));
  test.site.record_service(false, 3);
  CHECK(contains(test.metrics(), "\npmu_exporter_log_lines_dropped_total 3\n"));
}

TEST_CASE("other paths, methods and encodings are refused") {
  TestSite test;
  CHECK(test.get("/metrics/").status == Status::not_found);
  CHECK(test.ask({.method = "POST", .path = "/metrics"}).status == Status::method_not_allowed);
  CHECK(test.ask({.method = "GET", .path = "/metrics", .accept_encoding = "*;q=0"}).status ==
        Status::not_acceptable);
}

TEST_CASE("the metrics may take the place of the status page") {
  CHECK(
      contains(Site("/").answer({.method = "GET", .path = "/"}, {}).body.bytes, "\npmu_exporter_build_info"));
}

}  // namespace
}  // namespace pmu::test
