#include "report/bottleneck.h"

#include <fmt/core.h>

#include <cmath>
#include <functional>

namespace pmu {
namespace {

// These three are shares of the whole.
constexpr double kLeastShare = 0.1;     // For a node whose table has no threshold that can be decided.
constexpr double kTie = 0.05;           // As in toplev's drill-down.
constexpr double kLowestShare = -0.05;  // A difference of two estimates may fall a little below 0.
// POWER9's whole CPI stack is counted a little longer, and the six levels of Intel's tree are not.
constexpr double kLeastCoverage = 0.04;

struct Share {
  const Metric* metric = nullptr;
  Value value;
  double of_whole = 0;

  const std::string& name() const { return metric->node->name; }
};

bool is_useful_work(const TreeNode& node) {
  return node.level == 1 && (node.name.ends_with("retiring") || node.name.starts_with("completion"));
}

bool is_serious_loss(const Share& share) {
  if (is_useful_work(*share.metric->node)) return false;
  if (share.value.threshold == Threshold::unknown) return share.of_whole >= kLeastShare;
  return share.value.threshold == Threshold::exceeded;
}

// Empty if the siblings can be compared.
std::string why_not_comparable(const std::vector<Share>& siblings) {
  for (const std::string& name : siblings.front().metric->node->siblings) {
    if (std::ranges::count(siblings, name, &Share::name) == 0)
      return fmt::format("{} is not counted here", name);
  }
  for (const Share& share : siblings) {
    if (share.value.reason != Reason::none) return fmt::format("{} has no value", share.name());
  }
  for (const Share& share : siblings) {
    if (!(share.of_whole >= kLowestShare && share.of_whole <= 1))
      return fmt::format("{} is out of range", share.name());
    if (share.value.coverage < kLeastCoverage) {
      return fmt::format("{} was counted for only {:.1f}% of the window; select less", share.name(),
                         100 * share.value.coverage);
    }
  }
  return "";
}

// Leaves the serious losses, the largest first. Empty if that one is the bottleneck.
std::string rank_losses(std::vector<Share>& siblings) {
  if (std::string why = why_not_comparable(siblings); !why.empty()) return why;
  std::erase_if(siblings, std::not_fn(is_serious_loss));
  if (siblings.empty()) return "no loss passes its threshold";
  std::ranges::stable_sort(siblings, std::greater(), &Share::of_whole);
  if (siblings.size() == 1 || siblings[0].of_whole - siblings[1].of_whole >= kTie) return "";
  return fmt::format("{} and {} are within {:.0f} points", siblings[0].name(), siblings[1].name(),
                     100 * kTie);
}

}  // namespace

Bottleneck find_bottleneck(const Snapshot& snapshot, const Tree& tree, size_t place) {
  const double whole = tree.whole(snapshot, place).value_or(NAN);
  Bottleneck bottleneck;
  for (std::string parent;; parent = bottleneck.path.back()->node->name) {
    std::vector<Share> children;
    for (const Metric* metric : tree.nodes) {
      if (metric->node->level != std::ssize(bottleneck.path) + 1 || metric->node->parent != parent) continue;
      const Value& value = values_of(snapshot, *metric)[place];
      children.push_back({metric, value, value.number / whole});
    }
    if (children.empty()) return bottleneck;
    if (const std::string why = rank_losses(children); !why.empty()) {
      bottleneck.why_it_ends =
          fmt::format("No clear bottleneck{}{}: {}.", parent.empty() ? "" : " within ", parent, why);
      return bottleneck;
    }
    bottleneck.path.push_back(children.front().metric);
  }
}

}  // namespace pmu
