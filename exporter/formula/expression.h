#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "formula/graph.h"

namespace pmu {

inline constexpr size_t kLongestFormulaBytes = 65536;
inline constexpr int kDeepestFormulaNesting = 200;

class FormulaError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A part of a formula whose meaning depends on the machine.
struct Symbol {
  enum class Kind : uint8_t {
    name,     // An event or a metric.
    literal,  // #name, in lower case and without the #.
    has_event,
    source_count,
    aggregated_cpus,  // aggr_nr
    cpu_id_matches,   // strcmp_cpuid_str
  };

  Kind kind = Kind::name;
  std::string text;  // In perf's -e syntax: without backslashes, and with / in place of @.
};

// A formula in perf's expression language, as it was written. Operands come before their users, so the last
// node is the root. An input's number is an index into `symbols`.
struct Expression {
  std::vector<GraphNode> nodes;
  std::vector<Symbol> symbols;
};

// Whether words with hyphens between them, given as a Symbol's text, are one name.
using NameTest = std::function<bool(const std::string&)>;

// Throws a FormulaError that names the column. A hyphen subtracts, unless it has a backslash before it or
// lies within a name that passes the test. The longest such name wins.
Expression parse_formula(std::string_view text, const NameTest& is_one_name = {});

enum class ZeroDivisor : uint8_t { d_ratio_gives_zero, always_undefined };

// Adds the formula to a graph. `resolve` is not asked about a branch that a constant condition removes.
NodeId bind_formula(const Expression& expression, Graph& graph, ZeroDivisor zero_divisor,
                    const std::function<NodeId(const Symbol&)>& resolve);

// The power to which the result grows with the window: 1 for a count, 0 for a ratio or a rate.
int window_power(const Expression& expression, const std::function<int(const Symbol&)>& power_of);

}  // namespace pmu
