#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <optional>

#include "base/text.h"
#include "formula/expression.h"

namespace pmu {
namespace {

struct BinaryOperator {
  char sign;
  int strength;
  Operation operation;
};

constexpr std::array<BinaryOperator, 10> kBinaryOperators{{
    {'|', 1, Operation::logical_or},
    {'^', 2, Operation::logical_xor},
    {'&', 3, Operation::logical_and},
    {'<', 4, Operation::less},
    {'>', 4, Operation::greater},
    {'+', 5, Operation::add},
    {'-', 5, Operation::subtract},
    {'*', 6, Operation::multiply},
    {'/', 6, Operation::divide},
    {'%', 6, Operation::remainder},
}};

std::optional<Operation> function_of_two(std::string_view name) {
  if (name == "min") return Operation::minimum;
  if (name == "max") return Operation::maximum;
  if (name == "d_ratio") return Operation::ratio_or_zero;
  return std::nullopt;
}

std::optional<Symbol::Kind> function_of_name(std::string_view name) {
  if (name == "has_event") return Symbol::Kind::has_event;
  if (name == "source_count") return Symbol::Kind::source_count;
  if (name == "aggr_nr") return Symbol::Kind::aggregated_cpus;
  if (name == "strcmp_cpuid_str") return Symbol::Kind::cpu_id_matches;
  return std::nullopt;
}

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

bool is_name_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
         std::string_view("_.:@?").find(letter) != std::string_view::npos;
}

size_t number_length(std::string_view text) {
  const auto end_of_digits = [&](size_t from) {
    return std::min(text.find_first_not_of("0123456789", from), text.size());
  };
  size_t end = end_of_digits(0);
  if (end < text.size() && text[end] == '.') end = end_of_digits(end + 1);
  if (std::ranges::none_of(text.substr(0, end), is_digit)) return 0;
  if (end < text.size() && (text[end] == 'e' || text[end] == 'E')) {
    const bool has_sign = end + 1 < text.size() && (text[end + 1] == '-' || text[end + 1] == '+');
    const size_t digits = end + (has_sign ? 2 : 1);
    if (end_of_digits(digits) > digits) end = end_of_digits(digits);
  }
  return end;
}

size_t name_length(std::string_view text) {
  bool in_terms = false;
  size_t end = 0;
  while (end < text.size()) {
    const char letter = text[end];
    if (letter == '\\' && end + 1 < text.size()) {
      ++end;
    } else if (letter == '@') {
      in_terms = !in_terms;
    } else if (!is_name_letter(letter)) {
      // Between the two @ these cannot be operators, so people and newer tables leave them unescaped.
      const bool is_term_sign = letter == '=' || letter == ',' || letter == '-';
      if (!in_terms || !is_term_sign) break;
    }
    ++end;
  }
  return end;
}

// Where a name could end: after its first word, and after each further one that a hyphen joins to it.
std::vector<size_t> hyphenated_lengths(std::string_view text) {
  constexpr size_t kMostWords = 8;
  std::vector<size_t> lengths{name_length(text)};
  while (lengths.back() > 0 && lengths.size() < kMostWords && text.substr(lengths.back()).starts_with('-')) {
    const size_t word = name_length(text.substr(lengths.back() + 1));
    if (word == 0) break;
    lengths.push_back(lengths.back() + 1 + word);
  }
  return lengths;
}

std::string in_event_syntax(std::string_view name) {
  std::string text;
  for (const char letter : name) {
    if (letter != '\\') text += letter == '@' ? '/' : letter;
  }
  return text;
}

class Parser {
 public:
  Parser(std::string_view text, const NameTest& is_one_name)
      : text_(text), rest_(text), is_one_name_(is_one_name) {}

  Expression parse() {
    conditional();
    if (!skip_blanks().empty()) fail("an operator");
    return std::move(expression_);
  }

 private:
  NodeId conditional() {
    enter();
    NodeId result = binary(0);
    if (accept_word("if")) {
      const NodeId condition = binary(0);
      if (!accept_word("else")) fail("'else'");
      const NodeId otherwise = conditional();
      result = add({.operation = Operation::select, .operands = {condition, result, otherwise}});
    }
    --depth_;
    return result;
  }

  // Takes the operators that bind tighter than `outer_strength`.
  NodeId binary(int outer_strength) {
    NodeId left = unary();
    while (!skip_blanks().empty()) {
      const auto* const found = std::ranges::find(kBinaryOperators, rest_.front(), &BinaryOperator::sign);
      if (found == kBinaryOperators.end() || found->strength <= outer_strength) break;
      rest_.remove_prefix(1);
      const bool is_comparison = found->sign == '<' || found->sign == '>';
      const bool or_equal = is_comparison && accept('=');
      const NodeId right = binary(found->strength);
      left = or_equal ? comparison_or_equal(found->operation, left, right)
                      : add({.operation = found->operation, .operands = {left, right}});
    }
    return left;
  }

  // perf drops the = of >= and <=. We give them their usual meaning: not less, and not greater.
  NodeId comparison_or_equal(Operation operation, NodeId left, NodeId right) {
    const Operation opposite = operation == Operation::less ? Operation::greater : Operation::less;
    const NodeId fails = add({.operation = opposite, .operands = {left, right}});
    return add({.operation = Operation::logical_xor, .operands = {fails, add({.constant = 1})}});
  }

  NodeId unary() {
    if (!accept('-')) return primary();
    enter();
    const NodeId operand = unary();
    --depth_;
    return add({.operation = Operation::negate, .operands = {operand}});
  }

  NodeId primary() {
    if (accept('(')) {
      const NodeId inner = conditional();
      expect(')');
      return inner;
    }
    if (accept('#'))
      return add_symbol(Symbol::Kind::literal, to_lower(take_name(name_length(skip_blanks()))));
    // The longer reading wins: 1e3 is a number, and 0x410fd493 a name.
    if (const size_t length = number_length(rest_); length > 0 && length >= name_length(rest_)) {
      const std::optional<double> number = parse_double(rest_.substr(0, length));
      if (!number) fail("a number that fits a double");
      rest_.remove_prefix(length);
      return add({.constant = *number});
    }
    const std::string name = take_name(known_name_length());
    if (name == "NaN") return add({.constant = std::numeric_limits<double>::quiet_NaN()});
    return accept('(') ? call(name) : add_symbol(Symbol::Kind::name, name);
  }

  NodeId call(const std::string& function) {
    NodeId result = 0;
    if (const auto kind = function_of_name(function)) {
      result = add_symbol(*kind, take_name(hyphenated_lengths(skip_blanks()).back()));
    } else if (const auto operation = function_of_two(function)) {
      const NodeId first = conditional();
      expect(',');
      result = add({.operation = *operation, .operands = {first, conditional()}});
    } else {
      const std::vector<std::string> functions{"min",          "max",     "d_ratio",         "has_event",
                                               "source_count", "aggr_nr", "strcmp_cpuid_str"};
      throw FormulaError(fmt::format("no function '{}'{}", function, suggest_spelling(function, functions)));
    }
    expect(')');
    return result;
  }

  size_t known_name_length() const {
    if (!is_one_name_) return name_length(rest_);
    std::vector<size_t> lengths = hyphenated_lengths(rest_);
    while (lengths.size() > 1 && !is_one_name_(in_event_syntax(rest_.substr(0, lengths.back()))))
      lengths.pop_back();
    return lengths.back();
  }

  std::string take_name(size_t length) {
    const std::string_view name = rest_.substr(0, length);
    if (name.empty() || name == "if" || name == "else") fail("a number or a name");
    rest_.remove_prefix(name.size());
    return in_event_syntax(name);
  }

  std::string_view skip_blanks() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_;
  }

  bool accept(char sign) {
    if (!skip_blanks().starts_with(sign)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool accept_word(std::string_view word) {
    if (!skip_blanks().starts_with(word) || name_length(rest_) != word.size()) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void expect(char sign) {
    if (!accept(sign)) fail(fmt::format("'{}'", sign));
  }

  void enter() {
    if (++depth_ > kDeepestFormulaNesting) {
      throw FormulaError(fmt::format("it nests deeper than the limit of {} levels", kDeepestFormulaNesting));
    }
  }

  [[noreturn]] void fail(std::string_view expected) const {
    if (rest_.empty()) throw FormulaError(fmt::format("expected {} at the end", expected));
    constexpr size_t kShownLetters = 20;
    throw FormulaError(fmt::format("expected {} at column {}, before '{}'", expected,
                                   text_.size() - rest_.size() + 1, rest_.substr(0, kShownLetters)));
  }

  NodeId add(const GraphNode& node) {
    expression_.nodes.push_back(node);
    return static_cast<NodeId>(expression_.nodes.size() - 1);
  }

  NodeId add_symbol(Symbol::Kind kind, std::string text) {
    expression_.symbols.push_back({kind, std::move(text)});
    const auto number = static_cast<NodeId>(expression_.symbols.size() - 1);
    return add({.operation = Operation::input, .operands = {number}});
  }

  std::string_view text_;
  std::string_view rest_;
  const NameTest& is_one_name_;
  Expression expression_;
  int depth_ = 0;
};

}  // namespace

Expression parse_formula(std::string_view text, const NameTest& is_one_name) {
  if (text.size() > kLongestFormulaBytes) {
    throw FormulaError(fmt::format("it is longer than the limit of {} bytes", kLongestFormulaBytes));
  }
  return Parser(text, is_one_name).parse();
}

}  // namespace pmu
