#include "bind/check_selection.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/input_error.h"
#include "base/text.h"
#include "bind/bound_metrics.h"
#include "bind/generic_events.h"
#include "bind/pointers.h"
#include "catalog/other_cpus.h"

namespace pmu {
namespace {

[[noreturn]] void refuse(const std::string& origin, const std::string& message) {
  throw InputError(origin.empty() ? message : fmt::format("{}: {}", origin, message));
}

// The words of a formula that hyphens join to this one, with it.
std::string hyphenated_name_around(const std::string& word, const std::string& formula) {
  const auto always = [](const std::string& /*text*/) { return true; };
  for (const Symbol& symbol : make_formula(formula, always).expression.symbols) {
    const std::optional<EventText> event = try_parse_event(symbol.text);
    if (!event || event->form == EventText::Form::pair) continue;
    const std::string& name = event->head;
    const bool has_word = ("-" + name + "-").find("-" + word + "-") != std::string::npos;
    if (has_word && name != word) return name;
  }
  return word;
}

class Checker {
 public:
  Checker(const Selection& selection, const Machine& machine)
      : selection_(selection),
        machine_(machine),
        metric_index_(*machine.catalog, define_custom_metrics(selection.metrics, machine)),
        binder_(machine, metric_index_, facts_),
        other_cpus_(machine.catalog->tables_folder()) {}

  void check() {
    for (const Choice& choice : selection_.groups) check_group(choice);
    for (const OtherSubject& other : selection_.other_subjects) {
      for (const Choice& choice : other.groups) check_group(choice);
    }
    for (const Choice& choice : selection_.events) check_event(choice);
    check_custom_names();
    for (const Definition& metric : metric_index_.custom()) {
      for (const Context& context : contexts_of(metric, machine_.host, selection_.subject))
        binder_.bind_metric(metric, context);
    }
    for (const PossibleMistake& suspect : binder_.possible_mistakes()) check_possible_mistake(suspect);
  }

 private:
  // With no tables at all, a vendor's name cannot be told from a mistake.
  bool can_judge_names() const { return !machine_.catalog->tables_folder().empty(); }

  bool is_metric_somewhere(std::string_view name) {
    remove_prefix(name, "vendor:");
    return equal_ignoring_case(name, "all") || !metric_index_.select("vendor:" + std::string(name)).empty() ||
           other_cpus_.have_metric(std::string(name));
  }

  bool is_event_somewhere(const std::string& name) {
    return !binder_.resolver().resolve(name, "").is_unknown_name || other_cpus_.have_event(name);
  }

  void check_group(const Choice& choice) {
    if (!metric_index_.select(choice.name).empty() || is_metric_somewhere(choice.name)) return;
    std::string_view name = choice.name;
    const bool is_vendor = remove_prefix(name, "vendor:");
    const std::string spelling = suggest_spelling(name, metric_names());
    if (!can_judge_names() && (is_vendor || spelling.empty())) return;
    refuse(choice.origin, fmt::format("no CPU has a group or metric '{}'{}{}", name, spelling,
                                      pointer_for_group(name, metric_index_, binder_.resolver())));
  }

  void check_event(const Choice& choice) {
    Resolution resolution;
    try {
      resolution = binder_.resolver().resolve(with_parameter(choice.name, 0), "");
    } catch (const InputError& error) {
      refuse(choice.origin, fmt::format("bad event '{}': {}", choice.name, error.what()));
    }
    for (const BoundEvent& part : resolution.parts) claim_label(part, choice);
    if (!resolution.is_unknown_name) return;
    const std::string& name = resolution.name;
    if (is_event_somewhere(name)) return;
    const bool is_metric = !metric_index_.select(name).empty() || is_metric_somewhere(name);
    const std::string pointer = is_metric ? std::string(kBelongsUnderGroups) : pointer_to_raw_event(name);
    if (!can_judge_names() && pointer.empty()) return;
    const std::string entry = name == choice.name ? "" : fmt::format("bad event '{}': ", choice.name);
    refuse(choice.origin, fmt::format("{}no CPU has an event '{}'{}", entry, name,
                                      pointer.empty() ? suggest_spelling(name, event_names()) : pointer));
  }

  // Events on different PMUs may share a name, since the `pmu` label tells them apart.
  void claim_label(const BoundEvent& event, const Choice& choice) {
    const std::string label = event_label(event.name);
    const BoundEvent& owner = label_owners_.try_emplace({label, event.kind}, event).first->second;
    if (owner.key == event.key) return;
    refuse(choice.origin, fmt::format("'{}' and '{}' are different events, so they cannot both be named '{}'",
                                      owner.name, event.name, label));
  }

  void check_custom_names() const {
    std::map<std::string, std::string> owners;
    for (const Definition& metric : metric_index_.custom()) {
      if (series_word(metric.name).empty()) refuse_metric(metric, "its name needs an ASCII letter or digit");
      if (const auto& unreadable = metric.formulas.front().unavailable)
        refuse_metric(metric, unreadable->detail);
      for (const std::string& key :
           {to_lower(metric.name), "pmu_" + metric_index_.series_name(metric).stem}) {
        const auto [owner, is_new] = owners.try_emplace(key, metric.name);
        if (!is_new)
          refuse_metric(metric, fmt::format("'{}' is taken by the metric '{}'", key, owner->second));
      }
    }
  }

  void check_possible_mistake(const PossibleMistake& suspect) {
    if (suspect.kind == PossibleMistake::Kind::mistake) refuse_metric(*suspect.metric, suspect.text);
    const bool may_be_event = suspect.kind == PossibleMistake::Kind::unknown_name;
    if (is_metric_somewhere(suspect.text) || (may_be_event && is_event_somewhere(suspect.text))) return;
    if (equal_ignoring_case(suspect.text, suspect.metric->name)) {
      refuse_metric(*suspect.metric, fmt::format("the references run in a circle: {0} -> {0}", suspect.text));
    }
    const std::string pointer = may_be_event ? pointer_to_raw_event(suspect.text) : "";
    if (!can_judge_names() && pointer.empty()) return;
    // The word may be a piece of a name that only other CPUs know, or of a misspelt one.
    const std::string whole = hyphenated_name_around(suspect.text, suspect.metric->formulas.front().text);
    if (whole != suspect.text && (is_metric_somewhere(whole) || is_event_somewhere(whole))) return;
    std::vector<std::string> names = metric_names();
    if (may_be_event) std::ranges::move(event_names(), std::back_inserter(names));
    const std::string& name = suggest_spelling(whole, names).empty() ? suspect.text : whole;
    refuse_metric(*suspect.metric,
                  fmt::format("no CPU has {} '{}'{}{}", may_be_event ? "an event or metric" : "a metric",
                              name, suggest_spelling(name, names), name == suspect.text ? pointer : ""));
  }

  [[noreturn]] void refuse_metric(const Definition& metric, const std::string& message) const {
    refuse(selection_.metrics.at(&metric - metric_index_.custom().data()).origin,
           fmt::format("metric '{}': {}", metric.name, message));
  }

  const TableNames& table_names() {
    if (!table_names_) table_names_ = other_cpus_.all_names();
    return *table_names_;
  }

  std::vector<std::string> metric_names() {
    std::vector<std::string> names = table_names().metrics;
    for (const auto* metrics : {&machine_.catalog->metrics(), &metric_index_.custom()}) {
      for (const Definition& metric : *metrics) {
        names.push_back(metric.name);
        names.insert(names.end(), metric.groups.begin(), metric.groups.end());
      }
    }
    return names;
  }

  std::vector<std::string> event_names() {
    std::vector<std::string> names = table_names().events;
    for (const GenericEvent& event : generic_events()) names.push_back(event.name);
    for (const Pmu& pmu : machine_.host.pmus) {
      for (const auto& [key, event] : pmu.layout->events) names.push_back(event.name);
    }
    return names;
  }

  const Selection& selection_;
  const Machine& machine_;
  const KernelFacts facts_;
  const MetricIndex metric_index_;
  Binder binder_;
  OtherCpus other_cpus_;
  std::optional<TableNames> table_names_;
  std::map<std::pair<std::string, std::string>, BoundEvent> label_owners_;  // By label and kind of PMU.
};

}  // namespace

void check_selection(const Selection& selection, const Machine& machine) {
  Checker(selection, machine).check();
}

}  // namespace pmu
