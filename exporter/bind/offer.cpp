#include "bind/offer.h"

#include <algorithm>
#include <set>

#include "base/input_error.h"
#include "base/text.h"
#include "bind/bound_metrics.h"
#include "bind/generic_events.h"

namespace pmu {

std::vector<MetricOffer> offered_metrics(const Machine& machine) {
  const KernelFacts facts;
  const MetricIndex metric_index(*machine.catalog, {});
  Binder binder(machine, metric_index, facts);
  SelectionBinder selection_binder(machine.host, metric_index, binder);

  std::vector<MetricOffer> offers;
  std::set<std::pair<std::string, std::string>> seen;
  for (const Definition& definition : machine.catalog->metrics()) {
    for (const BoundMetric& bound : selection_binder.instantiate(definition, Subject{})) {
      const Metric& metric = bound.metric;
      const bool has_type = !metric.labels.empty() && metric.labels.front().first == "core_type";
      const std::string core_type = has_type ? metric.labels.front().second : "";
      if (!seen.emplace(metric.series, core_type).second) continue;
      offers.push_back({metric.name, metric.series, core_type, definition.description, definition.groups,
                        definition.origin == Origin::portable, metric.unavailable});
    }
  }
  return offers;
}

std::vector<GroupOffer> offered_groups(const Machine& machine) {
  std::map<std::pair<Origin, std::string>, GroupOffer> groups;
  for (const MetricOffer& metric : offered_metrics(machine)) {
    const Origin origin = metric.portable ? Origin::portable : Origin::vendor;
    for (const std::string& name : metric.groups) {
      GroupOffer& group = groups[{origin, to_lower(name)}];
      if (group.name.empty()) group = {name, machine.catalog->describe_group(name, origin), metric.portable};
      ++group.metrics;
      if (!metric.unavailable) ++group.available_metrics;
    }
  }
  std::vector<GroupOffer> offers;
  offers.reserve(groups.size());
  for (auto& [key, group] : groups) offers.push_back(std::move(group));
  return offers;
}

std::vector<EventOffer> offered_events(const Machine& machine) {
  const KernelFacts facts;
  const EventResolver resolver(machine, facts);
  std::vector<EventOffer> offers;
  const auto add = [&](EventOffer offer, const std::string& core_pmu) {
    try {
      const Resolution resolution = resolver.resolve(offer.name, core_pmu);
      offer.unavailable = resolution.failure;
      if (resolution.parts.size() == 1) offer.pmu = resolution.parts.front().kind;
    } catch (const InputError& error) {
      offer.unavailable = {Reason::no_event, error.what()};
    }
    offers.push_back(std::move(offer));
  };

  for (const GenericEvent& event : generic_events()) add({event.name, "core", "", event.description}, "");
  for (const TableEvent& event : machine.catalog->events()) {
    const std::string core_pmu = event.pmu.starts_with("cpu_") ? event.pmu : "";
    add({event.name, event.pmu.empty() ? "core" : event.pmu, event.terms, event.description}, core_pmu);
  }
  std::set<std::string> kinds;
  for (const Pmu& pmu : machine.host.pmus) {
    if (!kinds.insert(pmu.kind).second) continue;
    for (const auto& [key, event] : pmu.layout->events) {
      offers.push_back(
          {pmu.kind + "/" + event.name + "/", pmu.kind, event.terms, "Listed by the kernel's driver"});
    }
  }
  return offers;
}

}  // namespace pmu
