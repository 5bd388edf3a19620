#include <cmath>
#include <vector>

#include "formula/expression.h"
#include "target.h"

namespace pmu {
namespace {

constexpr std::array<double, 5> kValues{0, 1, -3, 2.5e9, 1e300};

size_t input_of(const Symbol& symbol) {
  return (symbol.text.size() + (symbol.text.empty() ? 0 : symbol.text.back())) % kValues.size();
}

enum class Symbols : uint8_t { as_inputs, as_constants };

double value_of(const Expression& expression, ZeroDivisor zero_divisor, Symbols symbols) {
  Graph graph;
  const NodeId root = bind_formula(expression, graph, zero_divisor, [&](const Symbol& symbol) {
    const size_t input = input_of(symbol);
    return symbols == Symbols::as_inputs ? graph.input(input) : graph.constant(kValues[input]);
  });
  std::vector<double> results(graph.size());
  graph.evaluate(kValues, results);
  return results.at(root);
}

void check_structure(const Expression& expression) {
  require(!expression.nodes.empty(), "a formula has a root");
  for (size_t user = 0; user < expression.nodes.size(); ++user) {
    const GraphNode& node = expression.nodes[user];
    for (const NodeId operand : node.children()) require(operand < user, "operands come before their users");
    if (node.operation == Operation::input) {
      require(node.operands[0] < expression.symbols.size(), "an input names a symbol");
    }
  }
}

}  // namespace

void fuzz(std::string_view text) {
  Expression expression;
  try {
    expression = parse_formula(text, [](const std::string& name) { return name.size() % 2 == 0; });
  } catch (const FormulaError& error) {
    require(*error.what() != '\0', "a refusal has a message");
    return;
  }
  check_structure(expression);
  window_power(expression, [](const Symbol& symbol) { return static_cast<int>(input_of(symbol)) - 1; });
  for (const ZeroDivisor rule : {ZeroDivisor::d_ratio_gives_zero, ZeroDivisor::always_undefined}) {
    const double evaluated = value_of(expression, rule, Symbols::as_inputs);
    const double folded = value_of(expression, rule, Symbols::as_constants);
    require(evaluated == folded || (std::isnan(evaluated) && std::isnan(folded)), "folding keeps the value");
  }
}

}  // namespace pmu
