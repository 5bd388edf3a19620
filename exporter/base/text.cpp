#include "base/text.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>
#include <numeric>

namespace pmu {
namespace {

char lower_letter(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

template <typename Number, typename... Options>
std::optional<Number> parse_whole(std::string_view text, Options... options) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, options...);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : left) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const size_t replaced = diagonal + (lower_letter(letter) == lower_letter(right[column - 1]) ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string to_lower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), lower_letter);
  return lower;
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(left, right, {}, lower_letter, lower_letter);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    if (const auto piece = trim(text.substr(start, end - start)); !piece.empty()) pieces.push_back(piece);
    start = end + 1;
  }
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  return fmt::to_string(fmt::join(pieces, separator));
}

std::string name_some(std::vector<std::string> names) {
  constexpr size_t kNamesShown = 3;
  const size_t others = names.size() - std::min(names.size(), kNamesShown);
  names.resize(names.size() - others);
  return join(names, ", ") + (others > 0 ? fmt::format(" and {} more", others) : "");
}

std::optional<uint64_t> parse_unsigned(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) return parse_whole<uint64_t>(text.substr(2), 16);
  return parse_whole<uint64_t>(text, 10);
}

std::optional<double> parse_double(std::string_view text) {
  return parse_whole<double>(text);
}

bool matches_glob(const std::string& pattern, const std::string& text) {
  // fnmatch is slow, and most patterns differ from the text before their first wildcard.
  const size_t wildcard = std::strcspn(pattern.c_str(), "*?[\\");
  const auto start = [&](std::string_view whole) { return whole.substr(0, wildcard); };
  if (!equal_ignoring_case(start(pattern), start(text))) return false;
  if (wildcard == pattern.size()) return text.size() == wildcard;
  return fnmatch(pattern.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
}

bool matches_any_glob(const std::vector<std::string>& patterns, const std::string& text) {
  return std::ranges::any_of(patterns,
                             [&](const std::string& pattern) { return matches_glob(pattern, text); });
}

std::string suggest_spelling(std::string_view name, const std::vector<std::string>& candidates) {
  constexpr size_t kMostSuggestions = 3;
  constexpr size_t kMostEdits = 6;
  size_t best = std::clamp<size_t>(name.size() / 3, 2, kMostEdits);
  std::map<std::string, std::string> nearest;  // By the lower case, which makes no difference.
  for (const std::string& candidate : candidates) {
    if (candidate.size() > name.size() + best || name.size() > candidate.size() + best) continue;
    const size_t distance = edit_distance(name, candidate);
    if (distance > best) continue;
    if (distance < best) nearest.clear();
    best = distance;
    nearest.emplace(to_lower(candidate), candidate);
  }
  if (nearest.empty()) return "";
  std::vector<std::string> shown;
  for (const auto& [lower, spelling] : nearest) {
    if (shown.size() < kMostSuggestions) shown.push_back(spelling);
  }
  return " (did you mean '" + join(shown, "' or '") + "'?)";
}

}  // namespace pmu
