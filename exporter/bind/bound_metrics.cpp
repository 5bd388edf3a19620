#include "bind/bound_metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.h"
#include "bind/known_names.h"
#include "bind/pointers.h"

namespace pmu {
namespace {

struct Pick {
  const Definition* metric = nullptr;  // None for a name that this CPU lacks.
  std::string name;
  std::optional<Scope> scope;
};

// A metric that several entries select is published once. A scope that is spelt out wins, and then the finer.
std::vector<Pick> pick_metrics(const MetricIndex& metric_index, const std::vector<Choice>& choices,
                               const std::vector<CustomMetric>& custom) {
  std::vector<Pick> picks;
  std::map<const Definition*, size_t> positions;
  const auto add = [&](const Definition* metric, const std::string& name, std::optional<Scope> scope) {
    const auto [entry, is_new] = positions.try_emplace(metric, picks.size());
    if (is_new) picks.push_back({metric, name, scope});
    picks[entry->second].scope = std::max(picks[entry->second].scope, scope);
  };
  for (const Choice& choice : choices) {
    const std::vector<const Definition*> metrics = metric_index.select(choice.name);
    if (metrics.empty()) picks.push_back({.name = choice.name});
    for (const Definition* metric : metrics) add(metric, choice.name, choice.scope);
  }
  for (size_t index = 0; index < custom.size(); ++index)
    add(&metric_index.custom()[index], custom[index].name, custom[index].scope);
  return picks;
}

BoundMetric foreign_metric(std::string_view name, const Subject& subject, const MetricIndex& metric_index,
                           const EventResolver& resolver) {
  const Catalog& catalog = metric_index.catalog();
  remove_prefix(name, "vendor:");
  std::string detail =
      catalog.model().empty()
          ? "there are no vendor tables for this CPU; --path.tables can name newer ones"
          : fmt::format("the tables of {} have no {}", catalog.model(), name == "all" ? "metrics" : name);
  detail += pointer_for_group(name, metric_index, resolver);
  return {.metric = {.name = std::string(name),
                     .series = fmt::format("{}vendor_{}", subject.series_prefix, series_word(name)),
                     .subject = subject,
                     .unavailable = Unavailable{Reason::not_on_this_cpu, detail}}};
}

std::string help_of(const Definition& metric) {
  const std::string description(trim(metric.description));
  if (metric.origin == Origin::vendor)
    return std::string(trim(fmt::format("{} (perf: {})", description, metric.name)));
  return description.empty() ? "The formula " + metric.formulas.front().text : description;
}

std::string spelling_of(const BoundEvent& event, const Host& host) {
  const bool is_ambiguous = event.role == PmuRole::core && host.core_pmus().size() > 1;
  return is_ambiguous && event.name.find('/') == std::string::npos
             ? fmt::format("{}/{}/", event.kind, event.name)
             : event.name;
}

bool same_series(const BoundMetric& left, const BoundMetric& right) {
  return left.metric.series == right.metric.series && left.metric.labels == right.metric.labels;
}

// Two entries can name one event, and a hybrid's table can define one uncore metric for each core type.
std::vector<BoundMetric> without_repeats(std::vector<BoundMetric> metrics) {
  std::vector<BoundMetric> distinct;
  std::map<std::pair<std::string, Labels>, size_t> positions;
  for (BoundMetric& bound : metrics) {
    const auto [entry, is_new] =
        positions.try_emplace({bound.metric.series, bound.metric.labels}, distinct.size());
    if (is_new) {
      distinct.push_back(std::move(bound));
      continue;
    }
    BoundMetric& first = distinct[entry->second];
    first.chosen_scope = std::max(first.chosen_scope, bound.chosen_scope);
    // Events of several CPUs may share a name=, and each is absent for a reason of its own.
    std::optional<Unavailable>& why = first.metric.unavailable;
    const std::optional<Unavailable>& other = bound.metric.unavailable;
    if (first.metric.kind == SeriesKind::event && why && other &&
        why->detail.find(other->detail) == std::string::npos)
      why->detail += "; " + other->detail;
  }
  return distinct;
}

BoundMetric blank_event(const Choice& choice, const std::string& text, const Subject& subject) {
  const std::string label = event_label(text);
  return {.metric = {.name = label,
                     .series = fmt::format("{}event_total", subject.series_prefix),
                     .help = "An event's count, in base units and scaled for multiplexing.",
                     .kind = SeriesKind::event,
                     .subject = subject,
                     .labels = {{"event", label}}},
          .chosen_by = choice.name,
          .chosen_scope = choice.scope,
          .formula = text};
}

std::string core_type_name(const std::string& core_pmu) {
  std::string_view name = core_pmu;
  for (const char* prefix : {"cpu_", "armv8_", "armv9_"}) remove_prefix(name, prefix);
  return std::string(name);
}

}  // namespace

std::vector<Definition> define_custom_metrics(const std::vector<CustomMetric>& metrics,
                                              const Machine& machine) {
  if (metrics.empty()) return {};
  const KnownNames known(machine, metrics);
  const NameTest is_one_name = [&](const std::string& text) { return known.is_one_name(text); };
  std::vector<Definition> definitions;
  definitions.reserve(metrics.size());
  for (const CustomMetric& metric : metrics) {
    definitions.push_back({.name = metric.name,
                           .origin = Origin::custom,
                           .formulas = {make_formula(metric.expr, is_one_name)},
                           .description = metric.help,
                           .scale_unit = metric.unit});
  }
  return definitions;
}

std::vector<Context> contexts_of(const Definition& metric, const Host& host, const Subject& subject) {
  const std::vector<const Pmu*> cores = host.core_pmus();
  if (metric.origin == Origin::vendor) return {{subject, metric.core_pmu}};
  std::vector<Context> contexts;
  for (const Pmu* core : cores) {
    if (cores.size() > 1 && !core->cpus.empty()) contexts.push_back({subject, core->name});
  }
  if (contexts.empty()) contexts.push_back({subject, ""});
  return contexts;
}

SelectionBinder::SelectionBinder(const Host& host, const MetricIndex& metric_index, Binder& binder)
    : host_(host), metric_index_(metric_index), binder_(binder) {}

std::vector<BoundMetric> SelectionBinder::bind(const Selection& selection) {
  add_groups(selection.groups, selection.metrics, selection.subject);
  for (const Choice& choice : selection.events) add_event(choice, selection.subject);
  for (const OtherSubject& other : selection.other_subjects) add_groups(other.groups, {}, other.subject);

  return without_repeats(std::move(found_));
}

void SelectionBinder::add_groups(const std::vector<Choice>& choices, const std::vector<CustomMetric>& custom,
                                 const Subject& subject) {
  constexpr std::string_view kRate = "_per_second";
  for (const Pick& pick : pick_metrics(metric_index_, choices, custom)) {
    std::vector<BoundMetric> instances =
        pick.metric != nullptr
            ? instantiate(*pick.metric, subject)
            : std::vector{foreign_metric(pick.name, subject, metric_index_, binder_.resolver())};
    for (BoundMetric& bound : instances) {
      bound.chosen_by = pick.name;
      bound.chosen_scope = pick.scope;
      found_.push_back(bound);
      Metric& metric = bound.metric;
      if (!bound.is_available() || pick.metric->origin != Origin::portable || !metric.series.ends_with(kRate))
        continue;
      metric.series.replace(metric.series.size() - kRate.size(), kRate.size(), "_total");
      metric.help = fmt::format("The running total of {}.", found_.back().metric.series);
      metric.kind = SeriesKind::total;
      bound.node = binder_.times_duration(bound.node);
      found_.push_back(std::move(bound));
    }
  }
}

std::vector<BoundMetric> SelectionBinder::instantiate(const Definition& metric, const Subject& subject) {
  std::vector<BoundMetric> instances;
  for (Context context : contexts_of(metric, host_, subject)) {
    const std::string parameter = binder_.bind_metric(metric, context).parameter;
    const bool per_chip = metric.repeats_per_chip || parameter == "chip";
    for (const int value : parameter_values(parameter, per_chip)) {
      context.parameter = value;
      Binding binding = binder_.bind_metric(metric, context);
      if (metric.corrects_only_scale) binding.corrections.push_back(metric.correction);
      if (mixes_core_types_by_accident(metric, binding, context))
        binding.failure = {Reason::not_on_this_cpu, "it names an event of another core type"};
      BoundMetric bound = describe(metric, binding, context);
      if (value >= 0) bound.metric.labels.emplace_back(parameter, std::to_string(value));
      settle(bound, binding);
      if (bound.is_available()) bound.threshold = binder_.bind_threshold(metric, context);
      const auto is_twin = [&](const BoundMetric& other) { return same_series(other, bound); };
      if (std::ranges::none_of(instances, is_twin)) instances.push_back(std::move(bound));
    }
  }
  // What the whole machine lacks is reported once, without a core type.
  const auto fails_like_first = [&](const BoundMetric& bound) {
    return !bound.is_available() &&
           bound.metric.unavailable->detail == instances.front().metric.unavailable->detail;
  };
  const Reason reason = instances.front().metric.unavailable.value_or(Unavailable{}).reason;
  const bool lacks_hardware = reason == Reason::no_pmu || reason == Reason::not_on_this_cpu;
  if (metric.origin != Origin::vendor && lacks_hardware && std::ranges::all_of(instances, fails_like_first)) {
    instances.resize(1);
    instances.front().metric.labels.clear();
  }
  return instances;
}

std::set<const Pmu*> SelectionBinder::core_types_of(const Binding& binding) const {
  std::set<const Pmu*> cores;
  for (const size_t index : binder_.events_of(binding.node)) {
    const BoundEvent& event = binder_.events()[index];
    if (event.role == PmuRole::core) cores.insert(event.boxes.front());
  }
  return cores;
}

// The bindings that succeed.
std::vector<Binding> SelectionBinder::on_each_core_type(const Definition& metric,
                                                        const Context& context) const {
  std::vector<Binding> bindings;
  for (Context other : contexts_of(metric, host_, context.subject)) {
    other.parameter = context.parameter;
    if (Binding binding = binder_.bind_metric(metric, other); !binding.failure)
      bindings.push_back(std::move(binding));
  }
  return bindings;
}

// cpu_core@cycles@ / instructions is about one type, and must not be divided by the other's instructions.
bool SelectionBinder::mixes_core_types_by_accident(const Definition& metric, const Binding& binding,
                                                   const Context& context) const {
  if (metric.origin != Origin::custom || binding.failure || context.core_pmu.empty()) return false;
  const auto has_one_type = [&](const Binding& other) { return core_types_of(other).size() == 1; };
  return core_types_of(binding).size() > 1 &&
         std::ranges::any_of(on_each_core_type(metric, context), has_one_type);
}

// POWER's hypervisor counts for each chip or core, and a ? in an event stands for each in turn.
std::vector<int> SelectionBinder::parameter_values(const std::string& term, bool per_chip) const {
  const auto count = host_.hypervisor_counts.find(per_chip ? "sockets" : "coresperchip");
  if (term.empty() || count == host_.hypervisor_counts.end() || count->second == 0) return {-1};
  std::vector<int> values(count->second);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

BoundMetric SelectionBinder::describe(const Definition& metric, const Binding& binding,
                                      const Context& context) const {
  const SeriesName& name = metric_index_.series_name(metric);
  BoundMetric bound{.is_vendor = metric.origin == Origin::vendor, .factor = name.unit.to_base};
  bound.formula = binding.formula != nullptr ? binding.formula->text : "";
  bound.vendor_formula = metric.vendor_formula;
  bound.definition = &metric;
  Metric& published = bound.metric;
  published = {.name = metric.name,
               .series = std::string(context.subject.series_prefix) + name.stem,
               .help = help_of(metric),
               .subject = context.subject,
               .display_unit = name.unit.display_name,
               .display_factor = name.unit.to_display / name.unit.to_base,
               .window_power = name.window_power,
               .node = metric_index_.tree_node(metric)};
  if (published.node) published.node->family.insert(0, context.subject.series_prefix);

  // The type is that of the formula's core events. One with only other events covers both types.
  const std::vector<size_t> events = binder_.events_of(binding.node);
  const std::set<const Pmu*> cores = core_types_of(binding);
  const bool is_hybrid = host_.core_pmus().size() > 1;
  if (is_hybrid && cores.size() == 1) bound.core_type = *cores.begin();
  const bool fails_on_this_type =
      binding.failure && (binding.has_core_event || binding.failure->reason == Reason::not_on_this_cpu);
  // As in cycles / (cpu_core@cycles@ + cpu_atom@cycles@), which has a value for each type.
  const auto differs = [&](const Binding& other) { return other.node != binding.node; };
  const bool varies_by_type =
      cores.size() > 1 && std::ranges::any_of(on_each_core_type(metric, context), differs);
  const bool has_own_type = fails_on_this_type || varies_by_type || (events.empty() && bound.is_vendor);
  const std::string core_pmu = has_own_type || context.core_pmu.empty() ? context.core_pmu
                               : bound.core_type != nullptr             ? bound.core_type->name
                                                                        : "";
  if (!core_pmu.empty()) published.labels.emplace_back("core_type", core_type_name(core_pmu));
  return bound;
}

void SelectionBinder::add_event(const Choice& choice, const Subject& subject) {
  const std::string parameter = parameter_of(choice.name).value_or("");
  for (const int value : parameter_values(parameter, parameter == "chip")) {
    const std::string name = value < 0 ? choice.name : with_parameter(choice.name, value);
    const Resolution resolution = binder_.resolver().resolve(name, "");
    if (resolution.parts.empty()) {
      Unavailable why = resolution.failure ? absence_for_user(name, resolution)
                                           : Unavailable{Reason::unreliable, "a latency is not a count"};
      if (resolution.is_unknown_name && !metric_index_.select(name).empty())
        why.detail += kBelongsUnderGroups;
      found_.emplace_back(blank_event(choice, name, subject)).metric.unavailable = why;
    }
    for (const BoundEvent& part : resolution.parts) {
      BoundMetric& bound = found_.emplace_back(blank_event(choice, part.name, subject));
      Metric& metric = bound.metric;
      const Unit unit = metric_index_.catalog().vocabulary().unit_of(part.scale_unit);
      bound.factor = unit.to_base;
      // A table's scale that we had to mend is no better for display.
      metric.display_unit = unit.is_mended ? unit.suffix : unit.display_name;
      metric.display_factor = unit.is_mended ? 1 : unit.to_display / unit.to_base;
      if (part.role == PmuRole::core && host_.core_pmus().size() > 1) {
        bound.core_type = part.boxes.front();
        metric.labels.emplace(metric.labels.begin(), "core_type", core_type_name(part.kind));
      }
      // A name= hides the value of a ?, which tells the events apart.
      if (value >= 0 && metric.name != name) metric.labels.emplace_back(parameter, std::to_string(value));
      metric.labels.emplace_back("pmu", part.kind);
      metric.labels.emplace_back("unit", unit.suffix.substr(0, unit.suffix.find("_per_second")));
      settle(bound, binder_.bind_event(part, subject));
    }
  }
}

void SelectionBinder::settle(BoundMetric& bound, const Binding& binding) {
  Metric& metric = bound.metric;
  metric.corrected = join(binding.corrections, "; ");
  metric.unavailable = binding.failure;
  if (metric.unavailable) return;
  bound.node = binding.node;
  bound.events = binder_.events_of(binding.node);
  bound.per_core = binding.per_core;
  for (const size_t event : bound.events)
    bound.event_names.push_back(spelling_of(binder_.events()[event], host_));
}

}  // namespace pmu
