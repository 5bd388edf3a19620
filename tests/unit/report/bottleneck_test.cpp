#include "report/bottleneck.h"

#include "fixtures.h"

namespace pmu::test {
namespace {

using Level = std::vector<std::pair<std::string, Value>>;

Value over(double share) {
  return {share, Reason::none, Threshold::exceeded};
}

Value within(double share) {
  return {share, Reason::none, Threshold::within};
}

// The path, and why it ends. `children` are those of the first node, and `unselected` is one more of them.
std::string verdict(const Level& first, const Level& children = {}, const std::string& unselected = "",
                    const std::string& family = "pmu_breakdown_ratio") {
  Window window;
  for (const auto& [name, value] : first)
    window.add({.node = {{family, 1, "", name}}}, {value}, value.coverage);
  for (const auto& [name, value] : children) {
    TreeNode node{family, 2, first.front().first, name};
    if (!unselected.empty()) node.siblings = {name, unselected};
    window.add({.node = node}, {value}, value.coverage);
  }
  const auto snapshot = window.finish();
  const Bottleneck bottleneck = find_bottleneck(*snapshot, find_trees(*snapshot->table).front(), 0);
  std::string text;
  for (const Metric* step : bottleneck.path) text += step->node->name + "/";
  return text + bottleneck.why_it_ends;
}

TEST_CASE("the bottleneck is the largest loss among those that pass the table's threshold, or else a tenth") {
  CHECK(verdict({{"back", {0.2}}, {"front", {0.1}}, {"retiring", {0.7}}}) == "back/");
  CHECK(verdict({{"back", within(0.19)}, {"front", over(0.16)}, {"retiring", over(0.65)}}) == "front/");
  CHECK(verdict({{"back", {0.5}}, {"retiring", {0.5}}}, {{"a", over(0.06)}, {"b", {0.05}}}) == "back/a/");
  CHECK(verdict({{"back", {0.09}}, {"retiring", over(0.91)}}) ==
        "No clear bottleneck: no loss passes its threshold.");
  CHECK(verdict({{"back", {0.5}}, {"retiring", {0.5}}}, {{"a", within(0.4)}}) ==
        "back/No clear bottleneck within back: no loss passes its threshold.");
}

TEST_CASE("a tie ends the path") {
  CHECK(verdict({{"back", {0.48}}, {"front", {0.52}}}) ==
        "No clear bottleneck: front and back are within 5 points.");
  CHECK(verdict({{"back", {0.47}}, {"front", {0.53}}}) == "front/");
}

TEST_CASE("a sibling that is unknown, out of range or thinly covered ends the path") {
  const Level first{{"back", {0.6}}, {"retiring", {0.4}}};
  const std::string ends = "back/No clear bottleneck within back: ";
  CHECK(verdict(first, {{"a", over(0.5)}}, "b") == ends + "b is not counted here.");
  CHECK(verdict(first, {{"a", over(0.5)}, {"b", {0, Reason::not_scheduled}}}) == ends + "b has no value.");
  CHECK(verdict(first, {{"a", over(132.73)}, {"b", {0.1}}}) == ends + "a is out of range.");
  CHECK(verdict(first, {{"a", over(0.9)}, {"b", {-0.3}}}) == ends + "b is out of range.");
  CHECK(verdict(first, {{"a", over(0.5)}, {"b", {-0.01}}}) == "back/a/");
  CHECK(verdict(first, {{"a", over(0.5)}, {"b", {.number = 0.1, .coverage = 0.018}}}) ==
        ends + "b was counted for only 1.8% of the window; select less.");
}

TEST_CASE("the nodes of a CPI stack are judged as shares of level 1") {
  const std::string family = "pmu_breakdown_cycles_per_instruction";
  CHECK(verdict({{"stall", {3}}, {"completion", {1}}}, {{"a", {2}}, {"b", {1}}}, "", family) == "stall/a/");
  CHECK(verdict({{"stall", {0.3}}, {"completion", {4}}}, {}, "", family) ==
        "No clear bottleneck: no loss passes its threshold.");
}

}  // namespace
}  // namespace pmu::test
