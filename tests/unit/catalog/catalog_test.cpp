#include "catalog/catalog.h"

#include <doctest/doctest.h>

#include "base/files.h"
#include "catalog/amendments.h"
#include "catalog/builtin.h"
#include "catalog/mapfile.h"
#include "catalog/metric_index.h"
#include "catalog/other_cpus.h"
#include "scratch_tree.h"

namespace pmu {
namespace {

// Tables of our own for a CPU called "id".
struct Tables : test::ScratchTree {
  Tables() {
    write("made/mapfile.csv",
          "Family-model,Version,Filename,EventType\r\n#id,v1,other,core\r\nid,v1,model,core\r\n");
  }

  Catalog load(const std::vector<std::string>& identifiers = {}) const {
    return Catalog(
        {.tables = root(), .architecture = "made", .cpu_ids = {{"", "id"}}, .pmu_identifiers = identifiers});
  }
};

std::string terms_of(const std::string& row) {
  std::string terms;
  for_each_row(row, [&](const Row& parsed) { terms = event_of_row(parsed).terms; });
  return terms;
}

}  // namespace

TEST_CASE("every formula and threshold of every shipped table and of events/ parses") {
  size_t formulas = 0;
  const auto check = [&](const Row& row) {
    for (const char* key : {"MetricExpr", "MetricThreshold"}) {
      if (row.text(key).empty()) continue;
      ++formulas;
      const Formula formula = make_formula(row.text(key));
      if (formula.unavailable) FAIL_CHECK(formula.text << ": " << formula.unavailable->detail);
    }
  };
  for (const std::string& path : find_table_files(PMU_TEST_TABLES))
    CHECK_FALSE(for_each_row(read_file(path).value(), check));
  CHECK(formulas > 3000);
  for (const Row& row : builtin_rows("portable/")) check(row);
  for (const Row& row : builtin_rows("generic.json")) check(row);
}

TEST_CASE("a mapfile's first match wins, by each architecture's rule") {
  const auto model_of = [](const std::string& architecture, const std::string& cpu_id) {
    return TableReader(PMU_TEST_TABLES, architecture, EventDescriptions::drop).model_of(cpu_id);
  };
  CHECK(model_of("x86", "GenuineIntel-6-55-4") == "x86/skylakex");
  CHECK(model_of("x86", "GenuineIntel-6-55-7") == "x86/cascadelakex");
  CHECK(model_of("x86", "GenuineIntel-6-8F-8") == "x86/sapphirerapids");
  CHECK(model_of("x86", "GenuineIntel-6-8-F") == "x86/unknown");
  CHECK(model_of("x86", "AuthenticAMD-23-1-1") == "x86/amdzen1");
  CHECK(model_of("x86", "AuthenticAMD-23-31-0") == "x86/amdzen2");
  CHECK(model_of("arm64", "0x00000000413fd0c1").ends_with("-n1"));
  CHECK(model_of("powerpc", "0x004e1202") == "powerpc/power9");
  CHECK(model_of("s390", "IBM,8561,703,T01,3.6,002f") == "s390/cf_z15");
  CHECK(model_of("riscv", "0x489-0x8000000000000007-0x0") == "riscv/sifive/u74");
  CHECK(cpu_id_matches("arm64", "0x410fd493", "0x00000000411fd490"));
  CHECK_FALSE(cpu_id_matches("arm64", "0x410fd493", "0x00000000410fd490"));
}

TEST_CASE("a table's keys become terms") {
  CHECK(terms_of(R"({"EventCode": "0xB7, 0xBB", "UMask": "0x1", "CounterMask": "0", "MSRIndex": "0x1a6,0x1a7",
                     "MSRValue": "0x10", "SampleAfterValue": "100"})") ==
        "event=0xB7,umask=0x1,offcore_rsp=0x10");
  CHECK(terms_of(R"({"EventName": "INST_RETIRED.ANY", "UMask": "0x1"})") == "event=0xc0");
  CHECK(terms_of(R"({"EventCode": 17, "Filter": "filter_opc=0x180"})") == "event=17,filter_opc=0x180");
  CHECK(terms_of(R"({"ConfigCode": "0x5"})") == "config=0x5");
  CHECK(pmu_of_unit("UPI LL") == "uncore_upi");
  CHECK(pmu_of_unit("L3PMC") == "amd_l3");
}

TEST_CASE("a standard event gives the encoding, and local fields win") {
  const Tables tables;
  tables.write("made/standard.json", R"([{"EventName": "CYCLES", "EventCode": "0x11"},
                                         {"MetricName": "bound", "MetricExpr": "1", "ScaleUnit": "100%"}])");
  tables.write("made/model/a.json", R"([{"ArchStdEvent": "cycles", "EventCode": "0x99"},
                                        {"ArchStdEvent": "BOUND", "MetricExpr": "2"}])");
  const Catalog catalog = tables.load();
  CHECK(catalog.find_events("Cycles").front().terms == "event=0x11");
  CHECK(catalog.metrics().back().formulas.front().text == "2");
  CHECK(catalog.metrics().back().scale_unit == "100%");
}

TEST_CASE("a sys table applies where a PMU's whole identifier matches") {
  const Tables tables;
  tables.write("made/maker/soc/sys/a.json",
               R"json([{"EventName": "reads", "Unit": "imx8_ddr", "Compat": "(434|436).*"},
                                                {"MetricName": "bandwidth", "MetricExpr": "reads", "Compat": "434"}])json");
  CHECK(tables.load({"43602"}).find_events("reads").size() == 1);
  CHECK(tables.load({"43602"}).metrics().back().name != "bandwidth");
  CHECK(tables.load({"434"}).metrics().back().name == "bandwidth");
  CHECK(tables.load({"1434"}).find_events("reads").empty());
}

TEST_CASE("damage costs only what it touches") {
  const Tables tables;
  tables.write("made/model/a.json", R"([{"EventName": "before"}, {"EventName": "cut)");
  tables.write("made/model/b.json", R"([7, {"EventName": "after", "New": {"EventName": ["nested"]}},
      {"MetricName": "odd", "MetricExpr": "after ** 2"}, {"MetricName": "fine", "MetricExpr": "after"}])");
  const Catalog catalog = tables.load();
  CHECK(catalog.problems().size() == 1);
  CHECK(catalog.events().size() == 2);
  const MetricIndex metric_index(catalog, {});
  CHECK(metric_index.select("odd").front()->formulas.front().unavailable->reason == Reason::unreliable);
  CHECK_FALSE(metric_index.select("fine").front()->formulas.front().unavailable);
}

TEST_CASE("series names are distinct, in base units, and never double a suffix") {
  const Tables tables;
  tables.write("made/model/a.json", R"([
      {"MetricName": "a_%_x", "MetricExpr": "p / q", "ScaleUnit": "100%"},
      {"MetricName": "Miss Ratio", "MetricExpr": "p / q", "ScaleUnit": "100%"},
      {"MetricName": "miss-ratio", "MetricExpr": "p / q", "ScaleUnit": "100%"},
      {"MetricName": "read_bytes", "MetricExpr": "p", "ScaleUnit": "6.103515625e-5MiB"},
      {"MetricName": "twice", "MetricExpr": "2 * read_bytes"},
      {"MetricName": "clock", "MetricExpr": "p", "ScaleUnit": "1e-9GHz"},
      {"MetricName": "new", "MetricExpr": "p / q", "ScaleUnit": "5nano furlongs"}])");
  const Catalog catalog = tables.load();
  const MetricIndex metric_index(catalog, {});
  const auto series_of = [&](const char* name) {
    return metric_index.series_name(*metric_index.select(name).front());
  };
  CHECK(series_of("a_%_x").stem == "vendor_a_pct_x_ratio");
  CHECK(series_of("miss ratio").stem == "vendor_miss_ratio");
  CHECK(series_of("miss-ratio").stem == "vendor_miss_ratio_2_ratio");
  CHECK(series_of("read_bytes").stem == "vendor_read_bytes_per_second");
  CHECK(series_of("read_bytes").unit.to_base == doctest::Approx(64));
  CHECK(series_of("twice").stem == "vendor_twice_per_second");
  CHECK(series_of("clock").stem == "vendor_clock_hertz");
  CHECK(series_of("new").stem == "vendor_new_nano_furlongs");
}

TEST_CASE("a node selects its ancestors, and a portable name wins a clash") {
  const Catalog catalog(
      {.tables = PMU_TEST_TABLES, .architecture = "x86", .cpu_ids = {{"", "GenuineIntel-6-55-4"}}});
  const MetricIndex metric_index(catalog, {});
  const std::vector<const Definition*> line = metric_index.select("TMA_DRAM_bound");
  REQUIRE(line.size() == 3);
  CHECK(line[0]->name == "tma_backend_bound");
  CHECK(metric_index.tree_node(*line[2])->level == 3);
  CHECK(metric_index.tree_node(*line[2])->parent == "tma_memory_bound");
  CHECK(metric_index.select("transaction").front()->origin == Origin::portable);
  CHECK(metric_index.select("Vendor:Transaction").front()->origin == Origin::vendor);
}

TEST_CASE("a correction fits the whole formula, and a hole fits no operator") {
  CHECK(formula_fits(R"(cstate_pkg@{}@ / TSC)", R"(cstate_pkg@c2\-residency@/TSC)"));
  CHECK_FALSE(formula_fits("{} / TSC", "a - b / TSC"));
  CHECK_FALSE(formula_fits("{} / TSC", "a / TSC * #num_cpus"));
}

TEST_CASE("other CPUs' names are known") {
  OtherCpus others(PMU_TEST_TABLES);
  CHECK(others.have_metric("CPI_breakdown"));
  CHECK(others.have_metric("Kernel_Utilization"));
  CHECK(others.have_event("upi_data_bandwidth_tx"));
  CHECK(others.have_event("cycles-ct"));
  CHECK_FALSE(others.have_metric("cpi_break"));
  CHECK_FALSE(others.have_event("cpi_breakdown"));
}

}  // namespace pmu
