#include "plan/candidates.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/text.h"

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

std::string prefix_of(Subject subject) {
  return subject == Subject::cgroups ? "pmu_cgroup_" : "pmu_";
}

Candidate foreign_metric(std::string_view name, Subject subject, const Catalog& catalog) {
  remove_prefix(name, "vendor:");
  const std::string detail =
      catalog.model().empty() ? "there are no vendor tables for this CPU; --path.tables can name newer ones"
                              : fmt::format("the tables of {} have no {}", catalog.model(), name);
  Candidate candidate{.subject = subject};
  candidate.planned.metric = {.name = std::string(name),
                              .series = prefix_of(subject) + "vendor_" + series_word(name),
                              .per_cgroup = subject == Subject::cgroups,
                              .unavailable = Unavailable{Reason::not_on_this_cpu, detail}};
  return candidate;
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

bool same_series(const Candidate& left, const Candidate& right) {
  return left.planned.metric.series == right.planned.metric.series &&
         left.planned.metric.labels == right.planned.metric.labels;
}

}  // namespace

std::string core_type_name(const std::string& core_pmu) {
  std::string_view name = core_pmu;
  for (const char* prefix : {"cpu_", "armv8_", "armv9_"}) remove_prefix(name, prefix);
  return std::string(name);
}

std::vector<Definition> define_custom_metrics(const std::vector<CustomMetric>& metrics) {
  std::vector<Definition> definitions;
  definitions.reserve(metrics.size());
  for (const CustomMetric& metric : metrics) {
    definitions.push_back({.name = metric.name,
                           .origin = Origin::custom,
                           .formulas = {make_formula(metric.expr)},
                           .description = metric.help,
                           .scale_unit = metric.unit});
  }
  return definitions;
}

std::vector<Context> contexts_of(const Definition& metric, const Host& host, Subject subject) {
  const std::vector<const Pmu*> cores = host.core_pmus();
  if (metric.origin == Origin::vendor) return {{subject, metric.core_pmu}};
  std::vector<Context> contexts;
  for (const Pmu* core : cores) {
    if (cores.size() > 1 && !core->cpus.empty()) contexts.push_back({subject, core->name});
  }
  if (contexts.empty()) contexts.push_back({subject, ""});
  return contexts;
}

CandidateFinder::CandidateFinder(const Selection& selection, const Host& host,
                                 const MetricIndex& metric_index, Binder& binder, const PlanOptions& options)
    : selection_(selection), host_(host), metric_index_(metric_index), binder_(binder), options_(options) {}

std::vector<Candidate> CandidateFinder::find_all() {
  const Subject subject = options_.for_command ? Subject::command : Subject::host;
  add_groups(selection_.groups, selection_.metrics, subject);
  for (const Choice& choice : selection_.events) add_event(choice, subject);
  if (!options_.for_command) add_groups(selection_.cgroup_groups, {}, Subject::cgroups);

  // Two entries can name one event, and a hybrid's table can define one uncore metric for each core type.
  std::set<std::pair<std::string, Labels>> seen;
  std::erase_if(found_, [&](const Candidate& candidate) {
    return !seen.emplace(candidate.planned.metric.series, candidate.planned.metric.labels).second;
  });
  return std::move(found_);
}

void CandidateFinder::add_groups(const std::vector<Choice>& choices, const std::vector<CustomMetric>& custom,
                                 Subject subject) {
  constexpr std::string_view kRate = "_per_second";
  for (const Pick& pick : pick_metrics(metric_index_, choices, custom)) {
    std::vector<Candidate> candidates =
        pick.metric != nullptr ? instantiate(*pick.metric, pick.scope.value_or(selection_.scope), subject)
                               : std::vector{foreign_metric(pick.name, subject, metric_index_.catalog())};
    for (Candidate& candidate : candidates) {
      candidate.planned.chosen_by = pick.name;
      found_.push_back(candidate);
      Metric& metric = candidate.planned.metric;
      if (!candidate.is_available() || pick.metric->origin != Origin::portable ||
          !metric.series.ends_with(kRate))
        continue;
      metric.series.replace(metric.series.size() - kRate.size(), kRate.size(), "_total");
      metric.help = fmt::format("The running total of {}.", found_.back().planned.metric.series);
      metric.kind = SeriesKind::total;
      candidate.node = binder_.times_duration(candidate.node);
      found_.push_back(std::move(candidate));
    }
  }
}

std::vector<Candidate> CandidateFinder::instantiate(const Definition& metric, Scope scope, Subject subject) {
  std::vector<Candidate> candidates;
  for (Context context : contexts_of(metric, host_, subject)) {
    const std::string parameter = binder_.bind_metric(metric, context).parameter;
    const bool per_chip = metric.repeats_per_chip || parameter == "chip";
    for (const int value : parameter_values(parameter, per_chip)) {
      context.parameter = value;
      Binding binding = binder_.bind_metric(metric, context);
      if (metric.corrects_only_scale) binding.corrections.push_back(metric.correction);
      Candidate candidate = describe(metric, binding, context);
      if (value >= 0) candidate.planned.metric.labels.emplace_back(parameter, std::to_string(value));
      settle(candidate, binding, scope);
      add_threshold(candidate, metric, context);
      const auto is_twin = [&](const Candidate& other) { return same_series(other, candidate); };
      if (std::ranges::none_of(candidates, is_twin)) candidates.push_back(std::move(candidate));
    }
  }
  // What the whole machine lacks is reported once, without a core type.
  const auto fails_like_first = [&](const Candidate& candidate) {
    return !candidate.is_available() && candidate.planned.metric.unavailable->detail ==
                                            candidates.front().planned.metric.unavailable->detail;
  };
  const Reason reason = candidates.front().planned.metric.unavailable.value_or(Unavailable{}).reason;
  const bool lacks_hardware = reason == Reason::no_pmu || reason == Reason::not_on_this_cpu;
  if (metric.origin != Origin::vendor && lacks_hardware &&
      std::ranges::all_of(candidates, fails_like_first)) {
    candidates.resize(1);
    candidates.front().planned.metric.labels.clear();
  }
  return candidates;
}

// POWER's hypervisor counts for each chip or core, and a ? in an event stands for each in turn.
std::vector<int> CandidateFinder::parameter_values(const std::string& term, bool per_chip) const {
  const auto count = host_.hypervisor_counts.find(per_chip ? "sockets" : "coresperchip");
  if (term.empty() || count == host_.hypervisor_counts.end() || count->second == 0) return {-1};
  std::vector<int> values(count->second);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

Candidate CandidateFinder::describe(const Definition& metric, const Binding& binding,
                                    const Context& context) const {
  const SeriesName& name = metric_index_.series_name(metric);
  Candidate candidate{
      .subject = context.subject, .is_vendor = metric.origin == Origin::vendor, .factor = name.unit.to_base};
  candidate.planned.formula = binding.formula != nullptr ? binding.formula->text : "";
  candidate.planned.vendor_formula = metric.vendor_formula;
  Metric& published = candidate.planned.metric;
  published = {.name = metric.name,
               .series = prefix_of(context.subject) + name.stem,
               .help = help_of(metric),
               .per_cgroup = context.subject == Subject::cgroups,
               .display_unit = name.unit.display_name,
               .display_factor = name.unit.to_display / name.unit.to_base,
               .window_power = name.window_power,
               .node = metric_index_.tree_node(metric)};
  if (published.node) published.node->family.insert(0, prefix_of(context.subject));

  // The type is that of the formula's core events. One with only other events covers both types.
  const std::vector<size_t> events = binder_.events_of(binding.node);
  std::set<const Pmu*> cores;
  for (const size_t event : events) {
    if (binder_.events()[event].role == PmuRole::core) cores.insert(binder_.events()[event].boxes.front());
  }
  const bool is_hybrid = host_.core_pmus().size() > 1;
  if (is_hybrid && cores.size() == 1) candidate.core_type = *cores.begin();
  const bool fails_on_this_type =
      binding.failure && (binding.has_core_event || binding.failure->reason == Reason::not_on_this_cpu);
  const bool has_own_type = fails_on_this_type || (events.empty() && candidate.is_vendor);
  const std::string core_pmu = has_own_type || context.core_pmu.empty() ? context.core_pmu
                               : candidate.core_type != nullptr         ? candidate.core_type->name
                                                                        : "";
  if (!core_pmu.empty()) published.labels.emplace_back("core_type", core_type_name(core_pmu));
  return candidate;
}

void CandidateFinder::add_event(const Choice& choice, Subject subject) {
  const std::string parameter = parameter_of(choice.name).value_or("");
  for (const int value : parameter_values(parameter, parameter == "chip")) {
    const std::string name = value < 0 ? choice.name : with_parameter(choice.name, value);
    Candidate blank{.subject = subject};
    blank.planned = {.metric = {.name = name,
                                .series = "pmu_event_total",
                                .help = "An event's count, in base units and scaled for multiplexing.",
                                .kind = SeriesKind::event,
                                .labels = {{"event", name}}},
                     .chosen_by = choice.name,
                     .formula = name};
    const Resolution resolution = binder_.resolver().resolve(name, "");
    if (resolution.parts.empty()) {
      blank.planned.metric.unavailable = resolution.failure
                                             ? absence_for_user(name, resolution)
                                             : Unavailable{Reason::unreliable, "a latency is not a count"};
      found_.push_back(blank);
    }
    for (const BoundEvent& part : resolution.parts) {
      Candidate& candidate = found_.emplace_back(blank);
      Metric& metric = candidate.planned.metric;
      const Unit unit = metric_index_.catalog().vocabulary().unit_of(part.scale_unit);
      candidate.factor = unit.to_base;
      // A table's scale that we had to mend is no better for display.
      metric.display_unit = unit.is_mended ? unit.suffix : unit.display_name;
      metric.display_factor = unit.is_mended ? 1 : unit.to_display / unit.to_base;
      if (part.role == PmuRole::core && host_.core_pmus().size() > 1) {
        candidate.core_type = part.boxes.front();
        metric.labels.emplace(metric.labels.begin(), "core_type", core_type_name(part.kind));
      }
      metric.labels.emplace_back("pmu", part.kind);
      metric.labels.emplace_back("unit", unit.suffix.substr(0, unit.suffix.find("_per_second")));
      settle(candidate, binder_.bind_event(part, subject), choice.scope.value_or(selection_.scope));
    }
  }
}

void CandidateFinder::settle(Candidate& candidate, const Binding& binding, Scope scope) {
  Metric& metric = candidate.planned.metric;
  candidate.planned.scope = candidate.subject == Subject::host ? scope : Scope::system;
  metric.corrected = join(binding.corrections, "; ");
  metric.unavailable = binding.failure;
  if (metric.unavailable) return;
  candidate.node = binding.node;
  candidate.events = binder_.events_of(binding.node);
  for (const size_t event : candidate.events)
    candidate.planned.events.push_back(spelling_of(binder_.events()[event], host_));
  if (candidate.subject == Subject::host) locate(candidate, scope, binding.per_core);
  if (!metric.unavailable) metric.unavailable = why_withheld(candidate.events);
}

std::vector<Scope> CandidateFinder::scopes_needed(const std::vector<size_t>& events, bool per_core) const {
  std::set<Scope> needed{per_core ? Scope::core : Scope::cpu};
  bool has_core_event = false;
  bool has_uncore_event = false;
  for (const size_t index : events) {
    const BoundEvent& event = binder_.events()[index];
    needed.insert(event.scope);
    has_core_event |= event.role == PmuRole::core;
    has_uncore_event |= event.scope < Scope::core;
  }
  if (has_core_event && has_uncore_event) needed.insert(Scope::socket);
  return {needed.begin(), needed.end()};
}

void CandidateFinder::locate(Candidate& candidate, Scope wanted, bool per_core) {
  const CpuList& excluded = selection_.exclude_cpus;
  const Scope scope = nearest_scope(host_.topology, wanted, scopes_needed(candidate.events, per_core));
  const Places& places =
      places_.try_emplace({scope, candidate.core_type}, host_.topology, scope, candidate.core_type, excluded)
          .first->second;
  candidate.planned.scope = scope;
  candidate.places = &places;

  std::vector<bool> lost(places.all().size());
  bool has_shared = false;
  bool has_own = false;
  for (const size_t index : candidate.events) {
    const BoundEvent& event = binder_.events()[index];
    (event.role == PmuRole::shared ? has_shared : has_own) = true;
    per_core |= event.role == PmuRole::core && event.scope == Scope::core;
    if (event.role != PmuRole::shared || excluded.empty()) continue;
    // A driver moves an event to its cpumask's CPU, wherever it was opened.
    for (const Pmu* box : event.boxes) {
      for (const int cpu : box->cpus) {
        if (contains(excluded, cpu) && places.around(cpu) >= 0) lost[places.around(cpu)] = true;
      }
    }
  }
  for (size_t index = 0; index < lost.size(); ++index) {
    const Place& place = places.all()[index];
    if ((has_shared && has_own && place.has_excluded_cpu) || (per_core && place.has_split_core))
      lost[index] = true;
  }
  const auto lost_count = std::ranges::count(lost, true);
  if (lost_count == std::ssize(lost)) {
    candidate.planned.metric.unavailable =
        excluded.empty() ? Unavailable{Reason::no_pmu, "sysfs lists no CPU for it; check --path.sysfs"}
                         : Unavailable{Reason::excluded, fmt::format("it needs a CPU among exclude_cpus ({})",
                                                                     format_cpu_list(excluded))};
  } else if (lost_count > 0) {
    candidate.excluded = std::move(lost);
  }
}

std::optional<Unavailable> CandidateFinder::why_withheld(const std::vector<size_t>& events) const {
  for (const size_t index : events) {
    const BoundEvent& event = binder_.events()[index];
    if (options_.paused && event.role != PmuRole::software)
      return Unavailable{Reason::paused, std::string(pmu::describe(Reason::paused))};
    if (event.kind.starts_with("power") && selection_.interval < std::chrono::seconds(1)) {
      return Unavailable{Reason::limit,
                         "energy readings are a side channel, so they need an interval of at least 1s"};
    }
  }
  return std::nullopt;
}

void CandidateFinder::add_threshold(Candidate& candidate, const Definition& metric, const Context& context) {
  if (!candidate.is_available()) return;
  const std::optional<Binding> threshold = binder_.bind_threshold(metric, context);
  if (!threshold) return;
  const Scope scope = candidate.planned.scope;
  const std::vector<Scope> needed = scopes_needed(binder_.events_of(threshold->node), threshold->per_core);
  if (nearest_scope(host_.topology, scope, needed) == scope) candidate.threshold = threshold->node;
}

}  // namespace pmu
