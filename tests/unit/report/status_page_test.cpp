#include "report/status_page.h"

#include "fixtures.h"

namespace pmu::test {
namespace {

std::string page(Window& window, std::string_view telemetry_path = "/metrics") {
  return render_status_page({.sampler = window.status()}, telemetry_path, Window::kEnd);
}

Metric node(int level, const std::string& parent, const std::string& name) {
  return {.name = name, .series = "pmu_node", .node = {{"pmu_breakdown_ratio", level, parent, name}}};
}

TEST_CASE("the page names the bottleneck of each place, and opens only its branch") {
  Window window;
  window.add(node(2, "backend", "memory"), {{0.25}, {0.01}})
      .add(node(1, "", "retiring"), {{0.6}, {0.6}})
      .add(node(1, "", "backend"), {{0.3}, {0.1}})
      .add(node(1, "", "frontend"), {{0.1}, {0.3}});
  const std::string html = page(window);
  const size_t second = html.find("<h3>socket 1</h3>");
  REQUIRE(second != std::string::npos);
  CHECK(contains(html.substr(0, second), "Bottleneck: <b>backend</b> › <b>memory</b></p>"));
  CHECK(contains(html.substr(0, second), "<span>memory</span><span>25.0%</span>"));
  CHECK(contains(html.substr(second), "Bottleneck: <b>frontend</b></p>"));
  CHECK(!contains(html.substr(second), "<span>memory</span>"));
}

TEST_CASE("the page says why there is no bottleneck, and draws no stack that would not add up") {
  Window window;
  window.add(node(1, "", "backend"), {{0.5}, {0.5}})
      .add(node(1, "", "frontend"), {{0.5}, {0, Reason::not_scheduled}});
  const std::string html = page(window);
  const size_t second = html.find("<h3>socket 1</h3>");
  CHECK(contains(html.substr(0, second),
                 ">No clear bottleneck: backend and frontend are within 5 points.</p><div class=\"stack\">"));
  CHECK(contains(html.substr(second), ">No clear bottleneck: frontend has no value.</p></article>"));
}

TEST_CASE("the page shows values with coverage, and what is missing with its fix") {
  Window window;
  window
      .add({.name = "a", .series = "pmu_a", .display_unit = "%", .display_factor = 100},
           std::vector<Value>(11, {0.426}), 0.5)
      .add({.name = "b", .unavailable = {{Reason::permission, "grant CAP_PERFMON"}}}, {})
      .add({.name = "c", .unavailable = {{Reason::permission, "grant CAP_PERFMON"}}}, {});
  const std::string html = page(window);
  for (const char* part : {">Xeon<", ">42.6%<", ">50%<", ">and 3 more<", ">grant CAP_PERFMON<", ">b, c<"}) {
    CHECK_MESSAGE(contains(html, part), part);
  }
}

TEST_CASE("markup in any name stays text") {
  const std::string markup = "\"'><marquee>&";
  const Labels labels{{markup, markup + "1"}};
  Window window;
  window.table = {.cpu = {markup, markup, markup}};
  window.snapshot.health.cgroups = {.mode = markup};
  window
      .add({.name = markup,
            .series = markup,
            .help = markup,
            .labels = labels,
            .display_unit = markup,
            .node = {{markup, 1, "", markup}},
            .places = Window::places({labels})},
           {{0.5}})
      .add({.name = markup, .labels = labels, .unavailable = {{Reason::no_pmu, markup}}}, {});
  const std::string html = page(window, "/" + markup);
  CHECK(!contains(html, "<marquee"));
  CHECK(!contains(html, "\"'"));
  CHECK(contains(html, "<b>&#34;&#39;&#62;&#60;marquee&#62;&#38;</b>"));
}

}  // namespace
}  // namespace pmu::test
