#include <doctest/doctest.h>

#include <cmath>
#include <map>

#include "formula/expression.h"

namespace pmu {
namespace {

// The value of a formula whose names have these counts. Any other name fails the test.
double value_of(const std::string& text, const std::map<std::string, double>& counts = {},
                ZeroDivisor zero_divisor = ZeroDivisor::d_ratio_gives_zero) {
  Graph graph;
  std::vector<double> inputs;
  const NodeId root = bind_formula(parse_formula(text), graph, zero_divisor, [&](const Symbol& symbol) {
    inputs.push_back(counts.at(symbol.text));
    return graph.input(inputs.size() - 1);
  });
  std::vector<double> results(graph.size());
  graph.evaluate(inputs, results);
  return results[root];
}

int power_of(const std::string& text) {
  return window_power(parse_formula(text),
                      [](const Symbol& symbol) { return symbol.kind == Symbol::Kind::name ? 1 : 0; });
}

std::string repeated(const std::string& text, int times) {
  std::string result;
  for (int time = 0; time < times; ++time) result += text;
  return result;
}

}  // namespace

TEST_CASE("operators bind as in perf") {
  CHECK(value_of("1 + 2 * 3 - 4 / 2") == 5);
  CHECK(value_of("8 - 2 - 1") == 5);
  CHECK(value_of("-2 * -3") == 6);
  CHECK(value_of("7.9 % 3.2") == 1);
  CHECK(value_of("2 > 1 & 3 > 2") == 1);
  CHECK(value_of("1 | 0 & 0") == 1);
  CHECK(value_of("1 | 1 ^ 1") == 1);
  CHECK(value_of("2 ^ 3") == 0);
  CHECK(value_of("1 if 0 else 2 if 0 else 3") == 3);
  CHECK(value_of("min(1, 2) + max(10, 20)") == 21);
  CHECK(value_of("(2 >= 2) + (2 <= 1)") == 1);
  CHECK(value_of("1e3 + .5 + 2.E-1") == doctest::Approx(1000.7));
}

TEST_CASE("names come out in event syntax") {
  const auto name_in = [](const char* text) { return parse_formula(text).symbols.at(0).text; };
  CHECK(name_in(R"(cpu@UOPS.ANY\,cmask\=1@k / 2)") == "cpu/UOPS.ANY,cmask=1/k");
  CHECK(name_in("msr@tsc,cpu=cpu_core@ - 1") == "msr/tsc,cpu=cpu_core/");
  CHECK(name_in(R"(topdown\-fe\-bound-1)") == "topdown-fe-bound");
  CHECK(name_in("strcmp_cpuid_str(0x410fd493)") == "0x410fd493");
  CHECK(name_in("4k_walks") == "4k_walks");
  CHECK(name_in("#SMT_on") == "smt_on");
  CHECK(name_in("iffy if 1 else elsewhere") == "iffy");
}

TEST_CASE("a constant condition removes the other branch, whose events need not exist") {
  CHECK(value_of("a if 2 > 1 else missing", {{"a", 4}}) == 4);
  CHECK(value_of("missing if 0 else a", {{"a", 4}}) == 4);
  CHECK(value_of("a / b if b > 0 else 7", {{"a", 4}, {"b", 0}}) == 7);
}

TEST_CASE("a division by zero never turns into a number") {
  const std::map<std::string, double> counts{{"a", 4}, {"zero", 0}};
  for (const char* text :
       {"a / zero", "max(a / zero, 0)", "min(1, a / zero)", "1 if a / zero else 2", "a / zero > 1",
        "0 * (a / zero)", "a % zero", "1 / (a / zero)", "a / zero > 1 & a > 1"}) {
    CAPTURE(text);
    CHECK(std::isnan(value_of(text, counts)));
  }
  CHECK(value_of("a / zero > 1 | a > 1", counts) == 1);
  CHECK(value_of("a / zero > 1 & a > 5", counts) == 0);
  CHECK(value_of("d_ratio(a, zero)", counts) == 0);
  CHECK(std::isnan(value_of("d_ratio(a, zero)", counts, ZeroDivisor::always_undefined)));
}

TEST_CASE("a mistake is named with its place") {
  CHECK_THROWS_WITH_AS(parse_formula("a + * b"), "expected a number or a name at column 5, before '* b'",
                       FormulaError);
  CHECK_THROWS_WITH_AS(parse_formula("(a + b"), "expected ')' at the end", FormulaError);
  CHECK_THROWS_WITH_AS(parse_formula("a if b"), "expected 'else' at the end", FormulaError);
  CHECK_THROWS_WITH_AS(parse_formula("a $ b"), "expected an operator at column 3, before '$ b'",
                       FormulaError);
  CHECK_THROWS_WITH_AS(parse_formula("dratio(a, b)"), "no function 'dratio' (did you mean 'd_ratio'?)",
                       FormulaError);
  CHECK_THROWS_AS(parse_formula(""), FormulaError);
  CHECK_THROWS_AS(parse_formula("1e999"), FormulaError);
}

TEST_CASE("length and nesting have limits, and a long sum is not nesting") {
  CHECK(value_of("a" + repeated("+a", 30'000), {{"a", 1}}) == 30'001);
  CHECK_THROWS_WITH_AS(parse_formula(repeated("a+", 40'000) + "a"),
                       "it is longer than the limit of 65536 bytes", FormulaError);
  for (const char* opening : {"(", "-", "min(1,", "1 if 1 else "}) {
    CHECK_THROWS_WITH_AS(parse_formula(repeated(opening, 300)),
                         "it nests deeper than the limit of 200 levels", FormulaError);
  }
}

TEST_CASE("the power of the window follows from the formula's shape") {
  CHECK(power_of("64 * a / 1e6") == 1);
  CHECK(power_of("64 * a / duration_time") == 0);
  CHECK(power_of("max(a - b, 0) * #num_packages") == 1);
  CHECK(power_of("a / b / clocks") == -1);
  CHECK(power_of("a / b + 0 * slots") == 0);
  CHECK(power_of("a / b if c > 0 else 0") == 0);
  CHECK(power_of("a / b + 2") == 0);
}

TEST_CASE("a hyphen is part of the longest known name, and subtracts elsewhere") {
  const auto names_in = [](std::string_view text) {
    const auto is_one_name = [](const std::string& name) {
      return name == "a-b" || name == "a-b-c" || name == "a-b:u";
    };
    std::string names;
    for (const Symbol& symbol : parse_formula(text, is_one_name).symbols) names += symbol.text + " ";
    return names;
  };
  CHECK(names_in("x / a-b * y") == "x a-b y ");
  CHECK(names_in("x-a-b-c-a-b-1e-3") == "x a-b-c a-b ");
  CHECK(names_in("a - b + a -b + a- b + b-a") == "a b a b a b b a ");
  CHECK(names_in("a-b:u-max(a-b,-a)") == "a-b:u a-b a ");
  CHECK(names_in("has_event(x-y) + #a-b") == "x-y a b ");
}

}  // namespace pmu
