#include "formula/expression.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace pmu {
namespace {

// The operands that a node needs, given those that are bound so far.
std::vector<NodeId> needed_operands(const GraphNode& node, const Graph& graph,
                                    const std::vector<std::optional<NodeId>>& bound) {
  if (node.operation == Operation::select) {
    const auto& [condition, if_true, if_false] = node.operands;
    if (!bound[condition]) return {condition};
    if (const std::optional<double> verdict = graph.constant_value(*bound[condition])) {
      if (std::isnan(*verdict)) return {condition};
      return {*verdict != 0 ? if_true : if_false};
    }
  }
  return {node.children().begin(), node.children().end()};
}

}  // namespace

// A long sum is as deep as it is long, so this keeps its own stack.
NodeId bind_formula(const Expression& expression, Graph& graph, ZeroDivisor zero_divisor,
                    const std::function<NodeId(const Symbol&)>& resolve) {
  std::vector<std::optional<NodeId>> bound(expression.nodes.size());
  std::vector<size_t> pending{expression.nodes.size() - 1};
  while (!pending.empty()) {
    const size_t current = pending.back();
    const GraphNode& node = expression.nodes[current];
    const std::vector<NodeId> needed = needed_operands(node, graph, bound);
    if (const auto open = std::ranges::find_if(needed, [&](NodeId id) { return !bound[id]; });
        open != needed.end()) {
      pending.push_back(*open);
      continue;
    }
    pending.pop_back();
    if (node.operation == Operation::constant) {
      bound[current] = graph.constant(node.constant);
    } else if (node.operation == Operation::input) {
      bound[current] = resolve(expression.symbols[node.operands[0]]);
    } else if (node.operation == Operation::select && needed.size() == 1) {
      bound[current] = bound[needed.front()];
    } else {
      std::array<NodeId, 3> operands{};
      std::ranges::transform(needed, operands.begin(), [&](NodeId id) { return *bound[id]; });
      const bool plain_division =
          node.operation == Operation::ratio_or_zero && zero_divisor == ZeroDivisor::always_undefined;
      bound[current] = graph.apply(plain_division ? Operation::divide : node.operation, operands);
    }
  }
  return *bound.back();
}

int window_power(const Expression& expression, const std::function<int(const Symbol&)>& power_of) {
  // A plain number has no power of its own: in max(count, 0) it takes that of the count.
  std::vector<std::optional<int>> powers;
  for (const GraphNode& node : expression.nodes) {
    const auto operand = [&](size_t position) { return powers[node.operands[position]]; };
    const auto is_zero = [&](size_t position) {
      const GraphNode& factor = expression.nodes[node.operands[position]];
      return factor.operation == Operation::constant && factor.constant == 0;
    };
    std::optional<int> power;
    switch (node.operation) {
      case Operation::constant:
        break;
      case Operation::input:
        power = power_of(expression.symbols[node.operands[0]]);
        break;
      case Operation::multiply:
      case Operation::divide:
      case Operation::ratio_or_zero:
        // The tables add `0 * slots` to a ratio, to have that event opened.
        if ((operand(0) || operand(1)) && !is_zero(0) && !is_zero(1)) {
          const int sign = node.operation == Operation::multiply ? 1 : -1;
          power = operand(0).value_or(0) + sign * operand(1).value_or(0);
        }
        break;
      case Operation::negate:
      case Operation::remainder:
        power = operand(0);
        break;
      case Operation::add:
      case Operation::subtract:
      case Operation::minimum:
      case Operation::maximum:
        power = std::max(operand(0), operand(1));
        break;
      case Operation::select:
        power = std::max(operand(1), operand(2));
        break;
      default:
        power = 0;
    }
    // References can square a power again and again; keep that from overflowing.
    constexpr int kLargestPower = 1000;
    if (power) power = std::clamp(*power, -kLargestPower, kLargestPower);
    powers.push_back(power);
  }
  return powers.back().value_or(0);
}

}  // namespace pmu
