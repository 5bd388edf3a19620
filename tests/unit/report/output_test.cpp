#include <doctest/doctest.h>

#include "report/json_output.h"
#include "report/listing.h"
#include "report/page.h"
#include "report/snapshot_table.h"
#include "report/view.h"

namespace pmu {
namespace {

// A snapshot of one socket, built metric by metric.
class SnapshotBuilder {
 public:
  void add(Metric metric, Value value, double coverage = 1) {
    std::vector<Labels> places;
    if (!metric.unavailable) places.push_back({{"socket", "0"}});
    metric.places = std::make_shared<std::vector<Labels>>(places);
    metric.first_value = snapshot_.values.size();
    if (!metric.unavailable) snapshot_.values.emplace_back(value).coverage = coverage;
    table_->metrics.push_back(std::move(metric));
  }

  void add_node(const std::string& name, int level, const std::string& parent, double share) {
    add({.name = name,
         .display_unit = "%",
         .display_factor = 100,
         .node = TreeNode{"tree", level, parent, name}},
        {.number = share});
  }

  const Snapshot& snapshot() const { return snapshot_; }

 private:
  std::shared_ptr<SeriesTable> table_ =
      std::make_shared<SeriesTable>(SeriesTable{.cpu = {.model_name = "Chip"}});
  Snapshot snapshot_{.table = table_, .window_seconds = 2};
};

TEST_CASE("the table shows a breakdown as a tree, with the path to the bottleneck") {
  SnapshotBuilder builder;
  builder.add_node("core_bound", 2, "backend_bound", 0.1);
  builder.add_node("retiring", 1, "", 0.6);
  builder.add_node("backend_bound", 1, "", 0.4);
  builder.add_node("memory_bound", 2, "backend_bound", 0.3);
  builder.add({.name = "cycles"}, {.number = 2.5e9}, 0.25);
  builder.add({.name = "cycles", .kind = SeriesKind::total}, {.number = 5e9});
  builder.add({.name = "a", .unavailable = Unavailable{Reason::no_pmu, "load it"}}, {});
  builder.add({.name = "b", .unavailable = Unavailable{Reason::no_pmu, "load it"}}, {});
  CHECK(snapshot_table(builder.snapshot(), 0) == R"(2.000 s on Chip

socket=0
  cycles          2,500,000,000     counted 25%
  retiring                   60  %
  backend_bound              40  %               <== bottleneck
    core_bound               10  %
    memory_bound             30  %               <== bottleneck

Unavailable
  a, b
      no_pmu: load it
)");
}

TEST_CASE("the JSON has values, absent places and absent metrics, but no totals") {
  SnapshotBuilder builder;
  builder.add({.name = "n", .series = "s", .display_unit = "k", .display_factor = 0.5, .window_power = 1},
              {.number = 3}, 0.25);
  builder.add({.name = "n", .kind = SeriesKind::total}, {.number = 6});
  builder.add({.name = "idle\xFF"}, {.reason = Reason::undefined});
  builder.add(
      {.name = "w", .labels = {{"core_type", "atom"}}, .unavailable = Unavailable{Reason::no_event, "d"}},
      {});
  CHECK(snapshot_json(builder.snapshot()) ==
        "{\"window_seconds\": 2.0,\n \"metrics\": [\n"
        R"(  {"name":"n","series":"s","labels":{"socket":"0"},"value":3.0,"display_value":3.0,)"
        R"("display_unit":"k","coverage":0.25,"corrected":null}],)"
        "\n \"unavailable\": [\n"
        R"(  {"name":"idle\ufffd","labels":{"socket":"0"},"reason":"undefined","detail":")" +
            std::string(describe(Reason::undefined)) + "\"},\n" +
            R"(  {"name":"w","labels":{"core_type":"atom"},"reason":"no_event","detail":"d"}]})" + "\n");
}

TEST_CASE("numbers are grouped or rounded for reading") {
  CHECK(format_number(0, 4) == "0");
  CHECK(format_number(0.00123456, 4) == "0.001235");
  CHECK(format_number(999.97, 4) == "1,000");
  CHECK(format_number(-1234567.8, 4) == "-1,234,568");
  CHECK(format_number(999.4, 3) == "999");
  CHECK(format_number(999.6, 3) == "1,000");
  CHECK(format_number(999.6, 4) == "999.6");
  CHECK(format_number(1e30, 4) == "1e+30");
}

TEST_CASE("a paragraph wraps under its indent") {
  Page page(12);
  page.paragraph(2, "one two three unbreakable-word");
  CHECK(page.text() == "  one two\n  three\n  unbreakable-word\n");
}

TEST_CASE("a pattern finds metrics by part of a name or series, by glob, or by group") {
  const auto found = [](const std::string& pattern) {
    Listing listing{.metrics = {{{.name = "tma_retiring", .series = "pmu_a_ratio", .groups = {"TopdownL1"}},
                                 {.name = "cpi", .series = "pmu_b"}}}};
    filter_listing(listing, pattern);
    return listing.metrics->size();
  };
  CHECK(found("") == 2);
  for (const char* pattern : {"RETIR", "_ratio", "tma_*", "topdownl1"}) CHECK(found(pattern) == 1);
  for (const char* pattern : {"retir*", "topdown"}) CHECK(found(pattern) == 0);
}

}  // namespace
}  // namespace pmu
