#include "report/exposition.h"

#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <bit>
#include <cmath>
#include <random>
#include <set>

#include "base/text.h"
#include "base/valid_text.h"
#include "fixtures.h"
#include "sources/subjects.h"

namespace pmu::test {
namespace {

// The sample lines that start with `prefix`.
std::string samples(const std::string& text, std::string_view prefix) {
  std::string lines;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(prefix)) lines.append(line) += '\n';
  }
  return lines;
}

std::string render(Window& window) {
  return render_prometheus(*window.finish());
}

TEST_CASE("metrics that share a family are written together, without their absent values") {
  Window window;
  window.add({.series = "pmu_a", .help = "A.", .labels = {{"core_type", "core"}}}, {{1.5}, {2}})
      .add({.series = "pmu_b_total", .help = "B.", .kind = SeriesKind::total}, {{1e12}})
      .add({.series = "pmu_a", .help = "A.", .labels = {{"core_type", "atom"}}},
           {{9, Reason::undefined}, {0.1 + 0.2}, {NAN}, {INFINITY}})
      .add({.series = "pmu_c", .help = "C."}, {{7, Reason::undefined}});
  window.snapshot.seconds_in_totals = 7.5;
  const std::string text = render(window);
  CHECK(text.substr(0, text.find("# HELP pmu_metric_coverage_ratio")) == R"(# HELP pmu_a A.
# TYPE pmu_a gauge
pmu_a{socket="0",core_type="core"} 1.5
pmu_a{socket="1",core_type="core"} 2
pmu_a{socket="1",core_type="atom"} 0.30000000000000004
# HELP pmu_b_total B.
# TYPE pmu_b_total counter
pmu_b_total{socket="0"} 1000000000000
)");
  CHECK(samples(text, "pmu_window") ==
        "pmu_window_seconds_total 7.5\npmu_window_end_timestamp_seconds "
        "1700000000.5\npmu_window_duration_seconds 1\n");
  CHECK(samples(text, "pmu_cpu_info") ==
        "pmu_cpu_info{vendor=\"GenuineIntel\",model_name=\"Xeon\",microarchitecture=\"sapphirerapids\"} 1\n");
  CHECK(samples(text, "process_").empty());
}

TEST_CASE("coverage and unavailability have one sample for a series and its own labels") {
  Window window;
  window.add({.series = "pmu_a", .labels = {{"core_type", "core"}}}, {{1}, {1}}, 0.5)
      .add({.series = "pmu_a", .labels = {{"core_type", "core"}}}, {{1}, {0, Reason::not_scheduled}}, 0.25)
      .add({.series = "pmu_a", .labels = {{"core_type", "core"}}}, {{0, Reason::not_scheduled}}, 0)
      .add({.series = "pmu_a", .labels = {{"core_type", "atom"}}, .unavailable = {{Reason::no_event}}}, {})
      .add({.series = "pmu_a_total", .kind = SeriesKind::total, .unavailable = {{Reason::no_event}}}, {})
      .add({.series = "pmu_event_total", .kind = SeriesKind::event, .labels = {{"event", "cs"}}}, {{3}});
  CHECK(samples(render(window), "pmu_metric_") ==
        R"(pmu_metric_coverage_ratio{metric="pmu_a",core_type="core"} 0.25
pmu_metric_coverage_ratio{metric="pmu_event_total",event="cs"} 1
pmu_metric_unavailable{metric="pmu_a",core_type="core",reason="not_scheduled"} 1
pmu_metric_unavailable{metric="pmu_a",core_type="atom",reason="no_event"} 1
)");
}

TEST_CASE("nodes appear once more in their breakdown, and known thresholds as 0 or 1") {
  Window window;
  window
      .add({.series = "pmu_vendor_x_ratio", .node = {{"pmu_breakdown_ratio", 2, "top", "x"}}},
           {{0.5, Reason::none, Threshold::exceeded}, {0.1, Reason::none, Threshold::within}, {0.2}})
      .add({.series = "pmu_cgroup_vendor_x_ratio",
            .subject = kCgroups,
            .places = Window::places({{{"cgroup", "/a"}}})},
           {{0.5, Reason::none, Threshold::exceeded}});
  const std::string text = render(window);
  CHECK(samples(text, "pmu_breakdown_ratio{socket=\"0\"") ==
        "pmu_breakdown_ratio{socket=\"0\",level=\"2\",parent=\"top\",name=\"x\"} 0.5\n");
  CHECK(samples(text, "pmu_vendor_threshold") ==
        R"(pmu_vendor_threshold_exceeded{socket="0",metric="pmu_vendor_x_ratio"} 1
pmu_vendor_threshold_exceeded{socket="1",metric="pmu_vendor_x_ratio"} 0
)");
  CHECK(samples(text, "pmu_cgroup_vendor_threshold") ==
        "pmu_cgroup_vendor_threshold_exceeded{cgroup=\"/a\",metric=\"pmu_cgroup_vendor_x_ratio\"} 1\n");
}

TEST_CASE("level 1 is served only where it is whole, and a node that fills it up has no other series") {
  const std::vector<std::string> both{"x", "y"};
  Window window;
  window.add({.series = "pmu_x", .node = {{"pmu_breakdown_ratio", 1, "", "x", both}}}, {{0.25}, {0.5}})
      .add({.series = "pmu_breakdown_ratio",
            .node = {{"pmu_breakdown_ratio", 1, "", "y", both}},
            .only_in_breakdown = true},
           {{0.75, Reason::none, Threshold::exceeded}, {0, Reason::not_scheduled}});
  const std::string text = render(window);
  CHECK(samples(text, "pmu_breakdown") == R"(pmu_breakdown_ratio{socket="0",level="1",parent="",name="x"} 0.25
pmu_breakdown_ratio{socket="0",level="1",parent="",name="y"} 0.75
)");
  CHECK(samples(text, "pmu_metric_") == R"(pmu_metric_coverage_ratio{metric="pmu_x"} 1
pmu_metric_unavailable{metric="pmu_breakdown_ratio",reason="not_scheduled"} 1
)");
  CHECK(samples(text, "pmu_vendor_threshold").empty());
}

TEST_CASE("a histogram is written as prometheus-cpp writes it") {
  prometheus::Registry registry;
  auto& family = prometheus::BuildHistogram().Name("cost").Help("A cost.").Register(registry);
  auto& histogram = family.Add({{"kind", "a"}}, prometheus::Histogram::BucketBoundaries{0.5, 1});
  histogram.Observe(0.75);
  histogram.Observe(2);
  fmt::memory_buffer text;
  TextWriter(text).add_families(registry.Collect());
  const auto lines_of = [](const std::string& page) {
    const std::vector<std::string_view> lines = split(page, '\n');
    return std::set<std::string>(lines.begin(), lines.end());
  };
  CHECK(lines_of(fmt::to_string(text)) ==
        lines_of(prometheus::TextSerializer().Serialize(registry.Collect())));
}

TEST_CASE("a series that Prometheus would take for an earlier one is left out") {
  const auto places = Window::places({{{"a", "1"}, {"b", "2"}},
                                      {{"b", "2"}, {"a", "1"}},
                                      {{"a", "1"}, {"b", "2"}, {"c", ""}},
                                      {{"a", "2"}, {"b", "1"}}});
  Window window;
  window.add({.series = "pmu_a", .places = places}, {{1}, {2}, {3}, {4}})
      .add({.series = "pmu_a", .labels = {{"b", "2"}}, .places = Window::places({{{"a", "1"}}})}, {{5}});
  CHECK(samples(render(window), "pmu_a") == "pmu_a{a=\"1\",b=\"2\"} 1\npmu_a{a=\"2\",b=\"1\"} 4\n");
}

TEST_CASE("any bytes in a label or in HELP stay text") {
  Window window;
  window
      .add({.series = "pmu_a",
            .help = "a\\b\n\"c\" \xc3",
            .places = Window::places(
                {{{"cgroup", "x\\x2d\"\n} 1 é"}}, {{"cgroup", "\xff\r"}}, {{"cgroup", "\xfe\r"}}})},
           {{1}, {2}, {3}})
      .add({.name = "b", .series = "pmu_b", .help = " "}, {{1}});
  const std::string text = render(window);
  CHECK(text.starts_with(R"(# HELP pmu_a a\\b\n"c" �C3
# TYPE pmu_a gauge
pmu_a{cgroup="x\\x2d\"\n} 1 é"} 1
pmu_a{cgroup="�FF�0D"} 2
pmu_a{cgroup="�FE�0D"} 3
# HELP pmu_b b
)"));
}

TEST_CASE("valid_text keeps different inputs apart") {
  CHECK(valid_text("\xc0\xaf") == "�C0�AF");         // Overlong.
  CHECK(valid_text("\xed\xa0\x80") == "�ED�A0�80");  // A surrogate.
  CHECK(valid_text(std::string("a\0b", 3)) == "a�00b");
  CHECK(valid_text("\t😀") == "\t😀");

  std::set<std::string> inputs{""};
  for (int length = 0; length < 5; ++length) {
    for (const std::string& input : std::set(inputs)) {
      for (const char byte : std::string_view("\xef\xbf\xbd\xff"
                                              "F"))
        inputs.insert(input + byte);
    }
  }
  std::set<std::string> outputs;
  for (const std::string& input : inputs) outputs.insert(valid_text(input));
  CHECK(outputs.size() == inputs.size());
}

TEST_CASE("prometheus-cpp's TextSerializer gives the same samples, and ours read back exactly") {
  std::mt19937_64 random(7);  // NOLINT(bugprone-random-generator-seed): a test must repeat.
  std::vector<Labels> places;
  std::vector<Value> values;
  while (values.size() < 500) {
    const auto number = std::bit_cast<double>(random());
    if (!std::isnormal(number)) continue;
    std::string noise(random() % 40, ' ');
    for (char& byte : noise) byte = static_cast<char>(random());
    places.push_back({{"cpu", std::to_string(values.size())}, {"cgroup", noise}});
    values.push_back({values.size() % 2 == 0 ? number : static_cast<double>(random() >> (random() % 64))});
  }
  Window window;
  window.add({.series = "pmu_a", .places = Window::places(places)}, values);
  prometheus::MetricFamily family{.name = "pmu_a", .type = prometheus::MetricType::Gauge};
  for (size_t index = 0; index < values.size(); ++index) {
    prometheus::ClientMetric& sample = family.metric.emplace_back();
    for (const auto& [name, value] : places[index]) sample.label.push_back({name, valid_text(value)});
    sample.gauge.value = values[index].number;
  }

  const std::string ours = samples(render(window), "pmu_a");
  const std::string theirs = samples(prometheus::TextSerializer().Serialize({family}), "pmu_a");
  const auto our_lines = split(ours, '\n');
  const auto their_lines = split(theirs, '\n');
  REQUIRE(our_lines.size() == their_lines.size());
  REQUIRE(our_lines.size() == values.size());
  for (size_t index = 0; index < our_lines.size(); ++index) {
    const size_t start = our_lines[index].rfind(' ') + 1;
    CHECK(our_lines[index].substr(0, start) == their_lines[index].substr(0, start));
    const double number = parse_double(our_lines[index].substr(start)).value();
    CHECK(std::abs(number - parse_double(their_lines[index].substr(start)).value()) <=
          std::abs(number) * 1e-15);
    CHECK(number == values[index].number);
  }
}

}  // namespace
}  // namespace pmu::test
