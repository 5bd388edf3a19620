#include "formula/graph.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace pmu {
namespace {

constexpr double kUndefined = std::numeric_limits<double>::quiet_NaN();

double compute(Operation operation, double first, double second, double third) {
  // One side can decide these, whatever the other is.
  const auto is_true = [](double value) { return value != 0 && !std::isnan(value); };
  if (operation == Operation::logical_and && (first == 0 || second == 0)) return 0;
  if (operation == Operation::logical_or && (is_true(first) || is_true(second))) return 1;
  if (std::isnan(first)) return kUndefined;
  if (operation == Operation::negate) return -first;
  if (operation == Operation::select) return first != 0 ? second : third;
  if (std::isnan(second)) return kUndefined;
  switch (operation) {
    case Operation::add:
      return first + second;
    case Operation::subtract:
      return first - second;
    case Operation::multiply:
      return first * second;
    case Operation::divide:
      return second == 0 ? kUndefined : first / second;
    case Operation::ratio_or_zero:
      return second == 0 ? 0 : first / second;
    case Operation::remainder:
      return std::fmod(std::trunc(first), std::trunc(second));
    case Operation::minimum:
      return std::min(first, second);
    case Operation::maximum:
      return std::max(first, second);
    case Operation::less:
      return static_cast<double>(first < second);
    case Operation::greater:
      return static_cast<double>(first > second);
    case Operation::logical_and:
      return 1;
    case Operation::logical_or:
      return 0;
    case Operation::logical_xor:
      return static_cast<double>((first != 0) != (second != 0));
    default:
      return kUndefined;
  }
}

}  // namespace

size_t operand_count(Operation operation) {
  switch (operation) {
    case Operation::constant:
    case Operation::input:
      return 0;
    case Operation::negate:
      return 1;
    case Operation::select:
      return 3;
    default:
      return 2;
  }
}

NodeId Graph::constant(double number) {
  return intern({.operation = Operation::constant, .constant = number});
}

NodeId Graph::input(size_t number) {
  return intern({.operation = Operation::input, .operands = {static_cast<NodeId>(number)}});
}

NodeId Graph::apply(Operation operation, std::array<NodeId, 3> operands) {
  std::fill(operands.begin() + operand_count(operation), operands.end(), 0);
  const GraphNode node{.operation = operation, .operands = operands};
  if (!std::ranges::all_of(node.children(), [&](NodeId id) { return constant_value(id).has_value(); })) {
    return intern(node);
  }
  const auto& [first, second, third] = operands;
  return constant(
      compute(operation, nodes_[first].constant, nodes_[second].constant, nodes_[third].constant));
}

std::optional<double> Graph::constant_value(NodeId id) const {
  if (nodes_[id].operation != Operation::constant) return std::nullopt;
  return nodes_[id].constant;
}

std::vector<NodeId> Graph::reachable(std::span<const NodeId> roots) const {
  std::vector<NodeId> found;
  std::vector<bool> is_found(nodes_.size());
  const auto visit = [&](NodeId id) {
    if (!is_found[id]) found.push_back(id);
    is_found[id] = true;
  };
  std::ranges::for_each(roots, visit);
  for (size_t next = 0; next < found.size();) std::ranges::for_each(nodes_[found[next++]].children(), visit);
  std::ranges::sort(found);
  return found;
}

void Graph::evaluate(std::span<const double> inputs, std::span<double> results) const {
  for (size_t id = 0; id < nodes_.size(); ++id) {
    const GraphNode& node = nodes_[id];
    const auto& [first, second, third] = node.operands;
    if (node.operation == Operation::constant) {
      results[id] = node.constant;
    } else if (node.operation == Operation::input) {
      results[id] = inputs[first];
    } else {
      results[id] = compute(node.operation, results[first], results[second], results[third]);
    }
  }
}

NodeId Graph::intern(const GraphNode& node) {
  const std::array<uint64_t, 3> key{
      (static_cast<uint64_t>(node.operation) << 32) | node.operands[0],
      (static_cast<uint64_t>(node.operands[1]) << 32) | node.operands[2],
      std::bit_cast<uint64_t>(node.constant),
  };
  const auto [entry, is_new] = ids_.try_emplace(key, static_cast<NodeId>(nodes_.size()));
  if (is_new) nodes_.push_back(node);
  return entry->second;
}

}  // namespace pmu
