#include "bind/machine.h"

#include "base/text.h"
#include "bind/event_syntax.h"
#include "catalog/other_cpus.h"

namespace pmu {
namespace {

void add_if_tracepoint(const std::string& text, std::set<std::string>& names) {
  const std::string lower = to_lower(text);
  if (lower.find(':') == std::string::npos || lower.starts_with("metric:") || lower.starts_with("vendor:"))
    return;
  // Binding reports a malformed one, with its origin.
  const std::optional<EventText> event = try_parse_event(text);
  if (event && event->form == EventText::Form::pair) names.insert(event->tracepoint_name());
}

void add_tracepoints(const Formula& formula, std::set<std::string>& names) {
  for (const Symbol& symbol : formula.expression.symbols) add_if_tracepoint(symbol.text, names);
}

}  // namespace

bool is_hyphenated_tracepoint(const std::string& text) {
  const std::optional<EventText> event = try_parse_event(text);
  return event && event->form == EventText::Form::pair && is_hyphenated_subsystem(event->head) &&
         event->tail.find('-') == std::string::npos;
}

std::set<std::string> tracepoints_named(const Selection& selection) {
  std::set<std::string> names;
  for (const Choice& event : selection.events) add_if_tracepoint(event.name, names);
  for (const CustomMetric& metric : selection.metrics) {
    if (metric.expr.find(':') != std::string::npos)
      add_tracepoints(make_formula(metric.expr, is_hyphenated_tracepoint), names);
  }
  return names;
}

std::set<std::string> tracepoints_named(const Catalog& catalog) {
  std::set<std::string> names;
  for (const Definition& metric : catalog.metrics()) {
    for (const Formula& formula : metric.formulas) add_tracepoints(formula, names);
  }
  return names;
}

}  // namespace pmu
