#include "bind/known_names.h"

#include "base/text.h"
#include "bind/event_syntax.h"
#include "bind/generic_events.h"
#include "catalog/metric_index.h"
#include "catalog/other_cpus.h"

namespace pmu {

KnownNames::KnownNames(const Machine& machine, const std::vector<CustomMetric>& custom) : machine_(machine) {
  for (const CustomMetric& metric : custom) names_.insert(to_lower(metric.name));
  for (const Definition& metric : machine.catalog->metrics()) names_.insert(to_lower(metric.name));
  // A formula must read the same on a host that lacks its events.
  for (const std::string& event : driver_event_names()) names_.insert(event);
  for (const Pmu& pmu : machine.host.pmus) {
    names_.insert(to_lower(pmu.name));
    for (const auto& [name, event] : pmu.layout->events) names_.insert(name);
  }
}

bool KnownNames::has(std::string_view name) const {
  return names_.contains(to_lower(name)) || find_generic_event(name) != nullptr ||
         !machine_.catalog->find_events(name).empty();
}

bool KnownNames::is_one_name(const std::string& text) const {
  std::string_view name = text;
  remove_prefix(name, "metric:");
  remove_prefix(name, "vendor:");
  if (has(name)) return true;

  if (is_hyphenated_tracepoint(text)) return true;
  const std::optional<EventText> event = try_parse_event(text);
  if (!event || event->head.find('-') == std::string::npos) return false;
  return event->form != EventText::Form::pair && has(event->head);
}

}  // namespace pmu
