#include "report/breakdown_html.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.h"
#include "report/html.h"

namespace pmu {
namespace {

constexpr size_t kMostCardsOfTree = 8;
constexpr size_t kColors = 6;  // The style sheet's classes c0 to c5.

// One tree at one place: its first level as a stacked bar, and the branch that holds the bottleneck opened.
class Card {
 public:
  Card(const Snapshot& snapshot, const Metric& root, size_t place);

  std::string html() const;

 private:
  struct Node {
    const TreeNode* position = nullptr;
    double number = 0;
    bool in_bottleneck = false;
  };

  std::vector<const Node*> children(int level, const std::string& parent) const;
  std::string amount(const Node& node) const;
  double percent_of_bar(const Node& node) const;
  std::string verdict() const;
  std::string rows(const Node& node, size_t color) const;

  Labels labels_;
  bool ratios_;
  std::vector<Node> nodes_;
  double full_bar_ = 0;
};

Card::Card(const Snapshot& snapshot, const Metric& root, size_t place)
    : labels_((*root.places)[place]), ratios_(root.node->family.ends_with("_ratio")) {
  const std::vector<size_t> path = bottleneck_path(snapshot, root, place);
  const std::vector<Metric>& metrics = snapshot.table->metrics;
  for (size_t index = 0; index < metrics.size(); ++index) {
    const Metric& metric = metrics[index];
    if (!same_tree_and_place(metric, root, place)) continue;
    const Value& value = snapshot.values[metric.first_value + place];
    if (value.reason != Reason::none) continue;
    nodes_.push_back({&*metric.node, value.number, std::ranges::count(path, index) > 0});
    if (metric.node->level == 1) full_bar_ += value.number;
  }
  if (ratios_) full_bar_ = std::max(full_bar_, 1.0);
  labels_.insert(labels_.end(), root.labels.begin(), root.labels.end());
}

std::string Card::html() const {
  const std::vector<const Node*> top = children(1, "");
  if (top.empty()) return "";
  std::string stack;
  std::string list;
  for (size_t index = 0; index < top.size(); ++index) {
    stack += fmt::format(R"(<i class="c{}" style="width:{:.1f}%"></i>)", index % kColors,
                         percent_of_bar(*top[index]));
    list += rows(*top[index], index % kColors);
  }
  return fmt::format(R"(<article class="card"><h3>{}</h3>{}<div class="stack">{}</div>{}</article>)",
                     labels_.empty() ? "whole system" : html_labels(labels_), verdict(), stack, list);
}

std::vector<const Card::Node*> Card::children(int level, const std::string& parent) const {
  std::vector<const Node*> found;
  for (const Node& node : nodes_) {
    if (node.position->level == level && node.position->parent == parent) found.push_back(&node);
  }
  return found;
}

std::string Card::amount(const Node& node) const {
  return ratios_ ? fmt::format("{:.1f}%", 100 * node.number) : fmt::format("{:.3f} CPI", node.number);
}

double Card::percent_of_bar(const Node& node) const {
  return full_bar_ > 0 ? 100 * std::clamp(node.number / full_bar_, 0.0, 1.0) : 0;
}

std::string Card::verdict() const {
  std::vector<std::string> steps;
  for (const Node& node : nodes_) {
    if (!node.in_bottleneck) continue;
    const size_t level = node.position->level;
    steps.resize(std::max(steps.size(), level));
    steps[level - 1] = fmt::format("<b>{}</b>", html_name(node.position->name));
  }
  if (steps.empty()) return "";
  return fmt::format(R"(<p class="bottleneck">Bottleneck: {}</p>)", join(steps, " › "));
}

std::string Card::rows(const Node& node, size_t color) const {
  std::string html = fmt::format(R"(<div class="node{}" style="--level:{}"><span>{}</span><span>{}</span>)"
                                 R"(<div class="bar"><i class="c{}" style="width:{:.1f}%"></i></div></div>)",
                                 node.in_bottleneck ? " worst" : "", node.position->level - 1,
                                 html_name(node.position->name), amount(node), color, percent_of_bar(node));
  if (!node.in_bottleneck) return html;
  for (const Node* child : children(node.position->level + 1, node.position->name))
    html += rows(*child, color);
  return html;
}

}  // namespace

std::string breakdown_html(const Snapshot& snapshot) {
  std::set<std::tuple<std::string, Labels, Labels>> trees;  // Family, own labels and first place.
  std::string cards;
  size_t left_out = 0;
  for (const Metric& root : snapshot.table->metrics) {
    if (!root.node || root.node->level != 1 || root.subject.has_named_rows() || root.places->empty())
      continue;
    if (!trees.emplace(root.node->family, root.labels, root.places->front()).second) continue;
    size_t place = 0;
    for (size_t shown = 0; shown < kMostCardsOfTree && place < root.places->size(); ++place) {
      const std::string card = Card(snapshot, root, place).html();
      if (!card.empty()) ++shown;
      cards += card;
    }
    left_out += root.places->size() - place;
  }
  if (cards.empty()) return "";
  const std::string more = left_out == 0 ? "" : fmt::format(R"(<p class="note">And {} more.</p>)", left_out);
  return fmt::format(R"(<section id="breakdown"><h2>Where the cycles go</h2><div class="cards">{}</div>{})"
                     "</section>\n",
                     cards, more);
}

}  // namespace pmu
