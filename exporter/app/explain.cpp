#include <algorithm>

#include "app/commands.h"
#include "base/input_error.h"
#include "base/text.h"
#include "bind/check_selection.h"
#include "bind/offer.h"
#include "catalog/metric_index.h"
#include "http/http_server.h"
#include "process/capabilities.h"
#include "process/descriptor_budget.h"
#include "process/output.h"
#include "report/explanation.h"
#include "report/json_output.h"
#include "settings/config.h"
#include "settings/setup.h"
#include "sources/subjects.h"

namespace pmu {
namespace {

constexpr const char* kOrigin = "explain";

// The custom metrics that a name or series stands for. A series ends with the unit.
bool names_custom_metric(const std::string& name, const CustomMetric& metric) {
  return equal_ignoring_case(name, metric.name) || matches_glob("pmu_custom_" + metric.name + "*", name);
}

// Adds a custom metric of the config, and those that it may refer to.
void add_custom_metric(Selection& selection, const CustomMetric& metric,
                       const std::vector<CustomMetric>& all) {
  if (std::ranges::count(selection.metrics, metric.name, &CustomMetric::name) > 0) return;
  selection.metrics.push_back(metric);
  const std::string formula = to_lower(metric.expr);
  for (const CustomMetric& other : all) {
    if (formula.find(to_lower(other.name)) != std::string::npos) add_custom_metric(selection, other, all);
  }
}

// Alerts and dashboards show series, so those are taken too.
std::string name_behind_series(const std::string& name, const Machine& machine) {
  if (!name.starts_with("pmu_")) return name;
  for (const MetricOffer& offer : offered_metrics(machine)) {
    if (offer.series == name) return offer.portable ? offer.name : "vendor:" + offer.name;
  }
  // What only other CPUs have is reported under its name, with no unit.
  std::string_view foreign = name;
  return remove_prefix(foreign, "pmu_vendor_") ? "vendor:" + std::string(foreign) : name;
}

std::optional<InputError> find_mistake(const Selection& selection, const Machine& machine) {
  try {
    check_selection(selection, machine);
    return std::nullopt;
  } catch (const InputError& error) {
    return error;
  }
}

void add_name(Selection& selection, const Choice& choice, const Job& configured, const Machine& machine) {
  bool is_custom = false;
  for (const CustomMetric& metric : configured.selection.metrics) {
    if (!names_custom_metric(choice.name, metric)) continue;
    add_custom_metric(selection, metric, configured.selection.metrics);
    is_custom = true;
  }
  if (is_custom) return;
  if (std::string_view stem = choice.name; remove_prefix(stem, kCgroups.series_prefix)) {
    if (!configured.cgroups) throw InputError(choice.name + " needs a --config.file that has 'cgroups'");
    selection.other_subjects.front().groups.push_back(
        {.name = name_behind_series("pmu_" + std::string(stem), machine), .origin = kOrigin});
    return;
  }
  const Choice group{.name = name_behind_series(choice.name, machine), .origin = kOrigin};
  const std::optional<InputError> as_group = find_mistake({.groups = {group}}, machine);
  if (!as_group) {
    selection.groups.push_back(group);
  } else if (!find_mistake({.events = {choice}}, machine)) {
    selection.events.push_back(choice);
  } else {
    throw InputError(*as_group);
  }
}

// Replaces what the job selects by the names: groups, metrics, series, events or the config's own metrics.
void select_only(Job& job, const std::vector<std::string>& words, Machine& machine) {
  const Job configured = job;
  job.selection.groups.clear();
  job.selection.events.clear();
  job.selection.metrics.clear();
  for (OtherSubject& other : job.selection.other_subjects) other.groups.clear();
  for (const std::string& word : words) {
    for (const Choice& choice : read_names(word, kOrigin))
      add_name(job.selection, choice, configured, machine);
  }
  std::erase_if(job.selection.other_subjects, [](const OtherSubject& other) { return other.groups.empty(); });
  if (job.selection.other_subjects.empty()) job.cgroups.reset();
  look_up_tracepoints(job, machine);
  check_selection(job.selection, machine);
}

}  // namespace

int run_explain(const Flags& flags) {
  Job job = make_job(flags, read_config_text(flags));
  const Output output(flags.output);
  raise_capabilities();
  // With the web server's reserve, so that this is the plan that `serve` would run.
  job.descriptor_budget = claim_descriptors(kWebDescriptors).counters;
  Setup setup = check_job(std::move(job));
  if (!flags.words.empty()) select_only(setup.job, flags.words, setup.machine);

  const Explanation explanation{.job = setup.job,
                                .host = setup.machine.host,
                                .table_model = setup.machine.catalog->model(),
                                .preview = preview(setup.job, setup.machine, pause_is_asked(flags))};
  output.write(flags.format == Format::json ? explanation_json(explanation)
                                            : explanation_text(explanation, output.width()));
  return 0;
}

}  // namespace pmu
