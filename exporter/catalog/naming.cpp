#include "catalog/naming.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"

namespace pmu {
namespace {

// A number, or a fraction such as 64/9.
double parse_factor(std::string_view text) {
  const size_t slash = text.find('/');
  const double numerator = parse_double(text.substr(0, slash)).value_or(1);
  return slash == std::string_view::npos ? numerator
                                         : numerator / parse_double(text.substr(slash + 1)).value_or(1);
}

// A unit that ends in " *" stands for all that begin so, such as "percent of *".
bool names_unit(std::string_view known, std::string_view name, Spelling spelling) {
  if (known.ends_with(" *")) {
    known.remove_suffix(1);
    name = name.substr(0, known.size());
  }
  return spelling == Spelling::exact ? known == name : equal_ignoring_case(known, name);
}

}  // namespace

std::string series_word(std::string_view text) {
  std::string word;
  for (const char letter : to_lower(text)) {
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9')) {
      word += letter;
    } else if (letter == '%') {
      word += "pct";
    } else if (!word.empty() && !word.ends_with('_')) {
      word += '_';
    }
  }
  if (word.ends_with('_')) word.pop_back();
  return word;
}

std::string with_suffix(const std::string& name, const std::string& suffix) {
  if (name.empty() || suffix.empty()) return name + suffix;
  const std::string words = "_" + name;
  const std::string ending = "_" + suffix;
  for (size_t shared = ending.size(); shared > 0; shared = ending.rfind('_', shared - 1)) {
    if (words.ends_with(std::string_view(ending).substr(0, shared))) return name + ending.substr(shared);
  }
  return name + ending;
}

std::string rate_suffix(const Unit& unit, int window_power) {
  const bool is_rate = unit.suffix.ends_with("hertz") || unit.suffix.ends_with("watts");
  return window_power > 0 && !is_rate ? with_suffix(unit.suffix, "per_second") : unit.suffix;
}

Vocabulary::Vocabulary(std::vector<Row> units, std::vector<Row> respellings)
    : units_(std::move(units)), respellings_(std::move(respellings)) {}

Unit Vocabulary::unit_of(std::string_view scale_unit, Spelling spelling) const {
  scale_unit = trim(scale_unit);
  Unit unit;
  std::string_view name = scale_unit;
  if (name.find_first_of(".0123456789") == 0) {
    name = trim({std::from_chars(name.begin(), name.end(), unit.to_display).ptr, name.end()});
  }
  if (unit.to_display == 0) unit.to_display = 1;
  unit.display_name = name;

  const auto whole = std::ranges::find_if(units_, [&](const Row& row) {
    return row.has("ScaleUnit") && equal_ignoring_case(row.text("ScaleUnit"), scale_unit);
  });
  const auto named = std::ranges::find_if(units_, [&](const Row& row) {
    return row.has("Unit") && names_unit(row.text("Unit"), name, spelling);
  });
  if (whole != units_.end()) {
    unit.suffix = whole->text("Suffix");
    unit.to_base = parse_factor(whole->text("Factor"));
    unit.is_mended = true;
  } else if (named != units_.end()) {
    unit.suffix = named->text("Suffix");
    unit.to_base = unit.to_display * parse_factor(named->text("Factor"));
  } else {
    unit.suffix = series_word(name);
    unit.to_base = unit.to_display;
  }
  return unit;
}

std::string Vocabulary::respell(const std::string& metric_name) const {
  const std::string plain = series_word(metric_name);
  std::vector<std::string> words;
  for (const std::string_view word : split(plain, '_')) {
    const auto respelling = std::ranges::find_if(respellings_, [&](const Row& row) {
      return row.text("Word") == word && (!row.has("MetricName") || row.matches("MetricName", metric_name));
    });
    words.emplace_back(respelling == respellings_.end() ? word : respelling->text("As"));
  }
  return series_word(join(words, "_"));
}

}  // namespace pmu
