#include "report/json_output.h"

#include <nlohmann/json.hpp>

#include "base/valid_text.h"
#include "report/explanation.h"
#include "report/listing.h"
#include "report/view.h"

namespace pmu {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kOneLine = -1;
constexpr int kIndented = 2;

// ASCII only, so that no control character reaches a terminal.
std::string dump(const Json& value, int indent) {
  return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

// Spelt as on /metrics, where different bytes stay different.
Json labels_json(const Labels& first, const Labels& second = {}) {
  Json labels = Json::object();
  for (const auto& [name, value] : first) labels[name] = valid_text(value);
  for (const auto& [name, value] : second) labels[name] = valid_text(value);
  return labels;
}

Json cause_json(const std::optional<Unavailable>& cause) {
  if (!cause) return nullptr;
  return {{"reason", to_string(cause->reason)}, {"detail", cause->detail}};
}

// An array with a row on each line. It is kept as text, since a snapshot can have a million rows.
class Rows {
 public:
  void add(const Json& row) { text_ += (text_.empty() ? "\n  " : ",\n  ") + dump(row, kOneLine); }
  std::string text() const { return "[" + text_ + "]"; }

 private:
  std::string text_;
};

Json unavailable_row(const Metric& metric, const Labels& place, const Unavailable& cause) {
  Json row{{"name", metric.name}, {"labels", labels_json(place, metric.labels)}};
  row.update(cause_json(cause));
  // Nothing else would tell it from the host's metric of the same name.
  if (metric.subject.has_named_rows()) row["series"] = metric.series;
  return row;
}

Json value_row(const Metric& metric, const Labels& place, const Value& value, const Snapshot& snapshot) {
  Json row{{"name", metric.name},
           {"series", metric.series},
           {"labels", labels_json(place, metric.labels)},
           {"value", value.number},
           {"display_value", display_value(metric, value.number, snapshot.window_seconds)},
           {"display_unit", metric.display_unit},
           {"coverage", value.coverage},
           {"corrected", text_or_null(metric.corrected)}};
  if (value.objection != 0) row["implausible"] = why_absent(snapshot, value).detail;
  return row;
}

Json offer_json(const GroupOffer& group) {
  return {{"name", group.name},
          {"description", group.description},
          {"portable", group.portable},
          {"metrics", group.metrics},
          {"available_metrics", group.available_metrics}};
}

Json offer_json(const MetricOffer& metric) {
  return {{"name", metric.name},
          {"series", metric.series},
          {"core_type", text_or_null(metric.core_type)},
          {"description", metric.description},
          {"groups", metric.groups},
          {"portable", metric.portable},
          {"unavailable", cause_json(metric.unavailable)}};
}

Json offer_json(const EventOffer& event) {
  return {{"name", event.name},
          {"pmu", event.pmu},
          {"terms", event.terms},
          {"description", event.description},
          {"unavailable", cause_json(event.unavailable)}};
}

template <typename Offer>
void add_offers(Json& document, const char* key, const std::optional<std::vector<Offer>>& offers) {
  if (!offers) return;
  Json& rows = document[key] = Json::array();
  for (const Offer& offer : *offers) rows.push_back(offer_json(offer));
}

Json cpu_json(const Explanation& explanation) {
  const Identity& identity = explanation.host.identity;
  const Topology& topology = explanation.host.topology;
  return {{"vendor", identity.vendor},
          {"model_name", identity.model_name},
          {"architecture", identity.architecture},
          {"id", identity.cpu_id},
          {"virtual_machine", identity.virtual_machine},
          {"sockets", topology.count(Scope::socket)},
          {"numa_nodes", topology.count(Scope::numa_node)},
          {"cores", topology.count(Scope::core)},
          {"cpus", topology.cpus.size()},
          {"smt", topology.smt_active},
          {"excluded_cpus", format_cpu_list(explanation.job.selection.exclude_cpus)},
          {"tables", text_or_null(explanation.job.tables)},
          {"table_model", text_or_null(explanation.table_model)}};
}

Json pmus_json(const Host& host) {
  Json pmus = Json::array();
  for (const PmuKind& kind : pmu_kinds(host)) {
    pmus.push_back({{"name", kind.name},
                    {"role", kind.role},
                    {"boxes", kind.boxes},
                    {"cpus", format_cpu_list(kind.cpus)}});
  }
  return pmus;
}

Json permissions_json(const Explanation& explanation) {
  const Access& access = explanation.host.access;
  return {{"paranoid", access.paranoid ? Json(*access.paranoid) : Json()},
          {"capabilities", held_capabilities(access)},
          {"seccomp", access.seccomp_filtered},
          {"user_namespace", access.in_user_namespace},
          {"nmi_watchdog", explanation.host.nmi_watchdog},
          {"descriptors", explanation.preview.plan.descriptors()},
          {"descriptor_budget", explanation.job.descriptor_budget}};
}

Json cgroups_json(const Explanation& explanation) {
  if (!explanation.job.cgroups) return nullptr;
  return {{"match", explanation.job.cgroups->match},
          {"found", explanation.preview.cgroups.watched + explanation.preview.cgroups.over_limit},
          {"limit", explanation.job.cgroups->limit},
          {"mode", text_or_null(explanation.preview.cgroups.mode)},
          {"detail", explanation.preview.cgroups.mode_detail}};
}

Json counter_set_json(const Plan& plan, size_t set_index) {
  const CounterSet& set = plan.sets[set_index];
  Json document{{"pmu", set.pmu},
                {"targets", set.targets.size()},
                {"rotates", set.rotates},
                {"free_counters", set.role == PmuRole::core ? Json(set.free_counters) : Json()},
                {"anchors", event_names(set, set.anchors)},
                {"groups", Json::array()},
                {"savings", Json::array()}};
  for (size_t index = 0; index < set.groups.size(); ++index) {
    const GroupRef group{.set = set_index, .group = index};
    document["groups"].push_back({{"name", group_name(plan, group)},
                                  {"share", set.groups[index].share},
                                  {"events", event_names(set, set.groups[index].members)},
                                  {"metrics", group_users(plan, group)}});
  }
  for (const Saving& saving : plan.savings) {
    if (saving.set != set_index) continue;
    document["savings"].push_back({{"drop", saving.choice},
                                   {"events_saved", saving.events_only_it_needs},
                                   {"groups_left", saving.groups_without_it}});
  }
  return document;
}

Json planned_metric_json(const Plan& plan, const PlannedMetric& planned) {
  const Metric& metric = planned.metric;
  return {{"name", metric.name},
          {"series", metric.series},
          {"labels", labels_json(metric.labels)},
          {"description", metric.help},
          {"selected_by", planned.chosen_by},
          {"formula", planned.formula},
          {"vendor_formula", text_or_null(planned.vendor_formula)},
          {"corrected", text_or_null(metric.corrected)},
          {"scope", planned.scope_name()},
          {"events", planned.events},
          {"groups", group_names(plan, planned)},
          {"expected_coverage", metric.unavailable ? Json() : Json(planned.expected_coverage)},
          {"unavailable", cause_json(metric.unavailable)}};
}

}  // namespace

std::string snapshot_json(const Snapshot& snapshot) {
  Rows values;
  Rows unavailable;
  for (const Metric& metric : snapshot.table->metrics) {
    if (!is_listed(metric)) continue;
    if (metric.unavailable) unavailable.add(unavailable_row(metric, {}, *metric.unavailable));
    for (const auto& [place, value] : rows_of(snapshot, metric)) {
      if (value.reason == Reason::none) {
        values.add(value_row(metric, place, value, snapshot));
      } else {
        unavailable.add(unavailable_row(metric, place, why_absent(snapshot, value)));
      }
    }
  }
  return "{\"window_seconds\": " + dump(snapshot.window_seconds, kOneLine) +
         ",\n \"metrics\": " + values.text() + ",\n \"unavailable\": " + unavailable.text() + "}\n";
}

std::string listing_json(const Listing& listing) {
  Json document = Json::object();
  add_offers(document, "groups", listing.groups);
  add_offers(document, "metrics", listing.metrics);
  add_offers(document, "events", listing.events);
  return dump(document, kIndented) + "\n";
}

std::string explanation_json(const Explanation& explanation) {
  const Plan& plan = explanation.preview.plan;
  Json document{{"cpu", cpu_json(explanation)},
                {"pmus", pmus_json(explanation.host)},
                {"permissions", permissions_json(explanation)},
                {"cgroups", cgroups_json(explanation)},
                {"counters", Json::array()},
                {"metrics", Json::array()}};
  for (size_t set = 0; set < plan.sets.size(); ++set)
    document["counters"].push_back(counter_set_json(plan, set));
  for (const PlannedMetric& planned : plan.metrics) {
    if (is_listed(planned.metric)) document["metrics"].push_back(planned_metric_json(plan, planned));
  }
  return dump(document, kIndented) + "\n";
}

}  // namespace pmu
