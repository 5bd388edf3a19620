#include "catalog/amendments.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/text.h"

namespace pmu {
namespace {

bool is_part_of_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
         std::string_view("_.:@?\\=,").find(letter) != std::string_view::npos;
}

// A hyphen that is part of a name becomes a letter, so that only operators end a {}.
std::string without_spaces(std::string_view formula) {
  std::string text;
  for (const char letter : to_lower(formula)) {
    if (letter == '-' && text.ends_with('\\')) {
      text += '_';
    } else if (std::isspace(static_cast<unsigned char>(letter)) == 0) {
      text += letter;
    }
  }
  return text;
}

bool fits_from_here(std::string_view pattern, std::string_view formula) {
  const size_t hole = pattern.find("{}");
  if (hole == std::string_view::npos) return pattern == formula;
  if (formula.substr(0, hole) != pattern.substr(0, hole)) return false;
  for (size_t end = hole;; ++end) {
    if (fits_from_here(pattern.substr(hole + 2), formula.substr(end))) return true;
    if (end == formula.size() || !is_part_of_name(formula[end])) return false;
  }
}

void correct(const Row& correction, Definition& metric) {
  Formula& formula = metric.formulas.front();
  metric.correction = correction.text("Reason");
  if (correction.has("Unavailable")) {
    const bool is_foreign = correction.text("Unavailable") == to_string(Reason::not_on_this_cpu);
    formula.unavailable = {is_foreign ? Reason::not_on_this_cpu : Reason::unreliable, metric.correction};
  }
  if (correction.has("ScaleUnit")) metric.scale_unit = correction.text("ScaleUnit");
  metric.corrects_only_scale = !correction.has("MetricExpr") && !correction.has("Unavailable");
  if (!correction.has("MetricExpr")) return;

  constexpr std::string_view kOriginal = "{formula}";
  metric.vendor_formula = formula.text;
  const std::string original = "(" + formula.text + ")";
  std::string text = correction.text("MetricExpr");
  for (size_t at = text.find(kOriginal); at != std::string::npos;
       at = text.find(kOriginal, at + original.size())) {
    text.replace(at, kOriginal.size(), original);
  }
  formula = make_formula(text);
}

bool counts_event(const Definition& metric, const std::string& event) {
  return std::ranges::any_of(metric.formulas.front().expression.symbols,
                             [&](const Symbol& symbol) { return equal_ignoring_case(symbol.text, event); });
}

// A child is in the group PARENT_group, and the top-down roots are in TopdownL1 or PipelineL1.
void find_implied_parents(std::vector<Definition>& metrics) {
  std::set<std::pair<std::string, std::string>> present;
  for (const Definition& metric : metrics) present.emplace(metric.name, metric.core_pmu);
  constexpr std::string_view kSuffix = "_group";
  for (Definition& metric : metrics) {
    for (const std::string& group : metric.groups) {
      if (metric.parent) break;
      const std::string stem = group.ends_with(kSuffix) ? group.substr(0, group.size() - kSuffix.size()) : "";
      if (stem != metric.name && present.contains({stem, metric.core_pmu})) metric.parent = stem;
    }
    const auto is_in = [&](const char* group) { return std::ranges::count(metric.groups, group) > 0; };
    const bool is_root = (is_in("TopdownL1") || is_in("PipelineL1")) && !metric.name.starts_with("tma_info_");
    if (!metric.parent && is_root) metric.parent = "";
  }
}

}  // namespace

bool formula_fits(std::string_view pattern, std::string_view formula) {
  return fits_from_here(without_spaces(pattern), without_spaces(formula));
}

void apply_encoding(const Row& encoding, const std::string& core_pmu, std::vector<TableEvent>& events,
                    std::vector<Definition>& metrics) {
  TableEvent own = event_of_row(encoding);
  own.description = encoding.text("BriefDescription");
  own.is_builtin = true;
  const bool is_core = own.pmu.empty();
  if (is_core) own.pmu = core_pmu;
  // The tables have renamed their uncore units over the years, but the name of such an event is unique.
  const auto listed = std::ranges::find_if(events, [&](const TableEvent& event) {
    return equal_ignoring_case(event.name, own.name) &&
           (!is_core || event.pmu.empty() || event.pmu == own.pmu);
  });
  if (listed == events.end()) {
    events.push_back(std::move(own));
    return;
  }
  if (encoding.has("Reason") && !equal_ignoring_case(listed->terms, own.terms)) {
    for (Definition& metric : metrics) {
      if (metric.origin == Origin::vendor && metric.correction.empty() && counts_event(metric, own.name))
        metric.correction = encoding.text("Reason");
    }
  }
  listed->pmu = std::move(own.pmu);
  listed->terms = std::move(own.terms);
  if (own.counters != 0) listed->counters = own.counters;
  listed->is_builtin = true;
}

void apply_corrections(const std::vector<Row>& corrections, std::vector<Definition>& metrics) {
  for (const Row& correction : corrections) {
    const std::vector<std::string> names = correction.list("MetricName");
    const std::vector<std::string> patterns = correction.list("Mends");
    for (Definition& metric : metrics) {
      if (!metric.correction.empty() || !matches_any_glob(names, metric.name)) continue;
      const auto fits = [&](const std::string& pattern) {
        return formula_fits(pattern, metric.formulas.front().text);
      };
      if (patterns.empty() || std::ranges::any_of(patterns, fits)) correct(correction, metric);
    }
  }
}

void apply_annotations(const std::vector<Row>& annotations, std::vector<Definition>& metrics) {
  for (const Row& annotation : annotations) {
    const std::vector<std::string> names = annotation.list("MetricName");
    for (Definition& metric : metrics) {
      if (!matches_any_glob(names, metric.name)) continue;
      if (metric.scale_unit.empty()) metric.scale_unit = annotation.text("ScaleUnit");
      if (!metric.parent && annotation.has("Parent")) {
        metric.parent = annotation.text("Parent");
        if (annotation.has("Breakdown")) metric.breakdown = annotation.text("Breakdown");
      }
      for (std::string& group : annotation.list("MetricGroup")) {
        if (std::ranges::count(metric.groups, group) == 0) metric.groups.push_back(std::move(group));
      }
    }
  }
  find_implied_parents(metrics);
}

}  // namespace pmu
