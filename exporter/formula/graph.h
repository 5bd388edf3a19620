#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

namespace pmu {

using NodeId = uint32_t;

enum class Operation : uint8_t {
  constant,
  input,
  negate,
  add,
  subtract,
  multiply,
  divide,
  ratio_or_zero,  // d_ratio
  remainder,
  minimum,
  maximum,
  less,
  greater,
  logical_and,
  logical_or,
  logical_xor,
  select,  // Operands: the condition, the value if true, the value if false.
};

size_t operand_count(Operation operation);

struct GraphNode {
  Operation operation = Operation::constant;
  std::array<NodeId, 3> operands{};  // An input has its number in the first.
  double constant = 0;

  std::span<const NodeId> children() const { return {operands.data(), operand_count(operation)}; }
};

// Bound formulas, in which operands come before their users. Equal parts are stored once, and parts with no
// inputs are folded.
//
// NaN stands for "undefined" and spreads through every operation that needs the value. In perf, min, max
// and conditions swallow it, which turns a division by zero into a believable number.
class Graph {
 public:
  NodeId constant(double number);
  NodeId input(size_t number);
  NodeId apply(Operation operation, std::array<NodeId, 3> operands);

  const GraphNode& operator[](NodeId id) const { return nodes_[id]; }
  size_t size() const { return nodes_.size(); }
  std::optional<double> constant_value(NodeId id) const;

  // The nodes that the roots depend on, themselves included, in ascending order.
  std::vector<NodeId> reachable(std::span<const NodeId> roots) const;

  // Fills `results`, which has room for every node.
  void evaluate(std::span<const double> inputs, std::span<double> results) const;

 private:
  NodeId intern(const GraphNode& node);

  std::vector<GraphNode> nodes_;
  std::map<std::array<uint64_t, 3>, NodeId> ids_;
};

}  // namespace pmu
