#include "report/explanation.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "report/page.h"
#include "report/view.h"

namespace pmu {
namespace {

constexpr size_t kIndent = 2;
constexpr size_t kDetailIndent = 6;

std::string percent(double share) {
  return fmt::format("{:.3g}%", 100 * share);
}

void add_cpu(Page& page, const Explanation& explanation) {
  const Host& host = explanation.host;
  const Topology& topology = host.topology;
  page.heading("CPU");
  page.field(kIndent, "model", host.identity.model_name);
  page.field(kIndent, "identity",
             fmt::format("{} {}{}", host.identity.architecture, host.identity.cpu_id,
                         host.identity.virtual_machine ? ", in a virtual machine" : ""));
  page.field(kIndent, "topology",
             fmt::format("{}, {}, {}, {}; SMT is {}", count_of(topology.count(Scope::socket), "socket"),
                         count_of(topology.count(Scope::numa_node), "NUMA node"),
                         count_of(topology.count(Scope::core), "core"), count_of(topology.cpus.size(), "CPU"),
                         topology.smt_active ? "on" : "off"));
  page.field(kIndent, "excluded CPUs", format_cpu_list(explanation.job.selection.exclude_cpus));
  page.field(kIndent, "vendor tables",
             explanation.table_model.empty()
                 ? "none for this CPU; --path.tables takes a newer kernel's tools/perf/pmu-events/arch"
                 : fmt::format("{} in {}", explanation.table_model, explanation.job.tables));
}

void add_pmus(Page& page, const Host& host) {
  page.heading("PMUs");
  std::vector<Page::Row> rows;
  for (const PmuKind& kind : pmu_kinds(host)) {
    rows.push_back({kind.name, std::string(kind.role), "on CPUs " + format_cpu_list(kind.cpus),
                    kind.boxes > 1 ? fmt::format("{} boxes", kind.boxes) : ""});
  }
  page.table(kIndent, std::move(rows));
  if (!host.core_pmus().empty()) return;
  page.paragraph(kIndent,
                 host.identity.virtual_machine
                     ? "There is no core PMU: the hypervisor does not pass one to this virtual machine."
                     : "There is no core PMU: the kernel has no driver for this CPU's counters.");
}

void add_permissions(Page& page, const Explanation& explanation) {
  const Access& access = explanation.host.access;
  const std::vector<std::string> capabilities = held_capabilities(access);
  page.heading("Permissions");
  page.field(
      kIndent, "paranoid",
      "kernel.perf_event_paranoid is " + (access.paranoid ? std::to_string(*access.paranoid) : "unknown"));
  page.field(kIndent, "capabilities", capabilities.empty() ? "none" : join(capabilities, ", "));
  page.field(kIndent, "seccomp", access.seccomp_filtered ? "a filter is active" : "no filter");
  if (access.in_user_namespace)
    page.field(kIndent, "namespace", "a user namespace, in which capabilities don't count");
  page.field(kIndent, "NMI watchdog", explanation.host.nmi_watchdog ? "on; it holds one counter" : "off");
  page.field(kIndent, "descriptors",
             fmt::format("{} for counters, of the {} that the limit leaves",
                         explanation.preview.plan.descriptors(), explanation.job.descriptor_budget));
}

void add_cgroups(Page& page, const Explanation& explanation) {
  const std::optional<CgroupSettings>& settings = explanation.job.cgroups;
  if (!settings) return;
  const Preview& preview = explanation.preview;
  page.heading("Cgroups");
  page.field(kIndent, "match", join(settings->match, ", "));
  page.field(kIndent, "found",
             fmt::format("{}, with a limit of {}", preview.cgroups.watched + preview.cgroups.over_limit,
                         settings->limit));
  page.field(kIndent, "mode", preview.cgroups.mode);
  page.field(kIndent, "why", preview.cgroups.mode_detail);
}

void add_rotation(Page& page, const Plan& plan, size_t set_index) {
  constexpr size_t kMostSavings = 5;
  const CounterSet& set = plan.sets[set_index];
  if (!set.rotates) {
    page.paragraph(kIndent, "All fit at once, so nothing rotates.");
    return;
  }
  page.paragraph(kIndent,
                 fmt::format("The plan rotates: the groups take turns, so values are estimates, and each "
                             "of these CPUs is interrupted on every tick ({} ms), even when idle.",
                             set.rotation_interval_ms));
  const std::string anchors = join(event_names(set, set.anchors), " and ");
  if (!anchors.empty()) page.paragraph(kIndent, fmt::format("Counts are scaled by {}.", anchors));

  std::vector<std::string> advice;
  for (const Saving& saving : plan.savings) {
    if (saving.set != set_index || saving.groups_without_it >= set.groups.size()) continue;
    if (advice.size() == kMostSavings) break;
    advice.push_back(fmt::format("{} ({} fewer, leaving {})", saving.choice,
                                 count_of(saving.events_only_it_needs, "event"),
                                 count_of(saving.groups_without_it, "group")));
  }
  if (!advice.empty())
    page.paragraph(kIndent, fmt::format("For more coverage, drop {}.", join(advice, " or ")));
}

void add_free_counters(Page& page, const CounterSet& set) {
  if (set.role != PmuRole::core) return;
  if (set.free_counters > 0) {
    page.paragraph(kIndent, fmt::format("It leaves {} of {} free for other tools.", set.free_counters,
                                        count_of(set.general_counters, "general counter")));
  } else {
    page.paragraph(
        kIndent,
        "It leaves no counter free, so 'perf stat COMMAND' may count nothing. Set spare_counters, or put "
        "a file in the pause folder while you profile.");
  }
}

void add_counter_set(Page& page, const Plan& plan, size_t set_index) {
  const CounterSet& set = plan.sets[set_index];
  if (set.groups.empty()) return;
  std::set<size_t> events;  // The set also lists anchors that it does without.
  for (const CounterGroup& group : set.groups) events.insert(group.members.begin(), group.members.end());
  page.heading(fmt::format("Counter groups on {}: {} in {}, opened {}", set.pmu,
                           count_of(events.size(), "event"), count_of(set.groups.size(), "group"),
                           count_of(set.targets.size(), "time")));
  add_rotation(page, plan, set_index);
  add_free_counters(page, set);
  for (size_t index = 0; index < set.groups.size(); ++index) {
    const GroupRef group{.set = set_index, .group = index};
    page.paragraph(kIndent, fmt::format("{}, counting {} of the time", group_name(plan, group),
                                        percent(set.groups[index].share)));
    page.field(kDetailIndent, "events", join(event_names(set, set.groups[index].members), ", "));
    page.field(kDetailIndent, "used by", join(group_users(plan, group), ", "));
  }
}

void add_metric(Page& page, const Plan& plan, const PlannedMetric& planned) {
  const Metric& metric = planned.metric;
  page.paragraph(kIndent, fmt::format("{}: {} {}", metric.name, metric.series, format_labels(metric.labels)));
  page.field(kDetailIndent, "meaning", metric.help);
  if (planned.chosen_by != metric.name) page.field(kDetailIndent, "selected by", planned.chosen_by);
  page.field(kDetailIndent, "formula", planned.formula);
  page.field(kDetailIndent, "in the table", planned.vendor_formula);
  page.field(kDetailIndent, "corrected", metric.corrected);
  if (metric.unavailable) {
    page.field(kDetailIndent, "unavailable", to_string(*metric.unavailable));
    return;
  }
  page.field(kDetailIndent, "scope", planned.scope_name());
  page.field(kDetailIndent, "events", join(planned.events, ", "));
  page.field(kDetailIndent, "groups", join(group_names(plan, planned), ", "));
  page.field(kDetailIndent, "coverage", percent(planned.expected_coverage) + " expected");
}

void add_metrics(Page& page, const Plan& plan) {
  std::vector<const PlannedMetric*> available;
  std::vector<const PlannedMetric*> unavailable;
  for (const PlannedMetric& planned : plan.metrics) {
    if (!is_listed(planned.metric)) continue;
    (planned.metric.unavailable ? unavailable : available).push_back(&planned);
  }
  page.heading(fmt::format("Metrics: {} available", available.size()));
  for (const PlannedMetric* planned : available) add_metric(page, plan, *planned);
  if (!unavailable.empty()) page.heading(fmt::format("Metrics: {} unavailable", unavailable.size()));
  for (const PlannedMetric* planned : unavailable) add_metric(page, plan, *planned);
}

}  // namespace

std::string explanation_text(const Explanation& explanation, size_t width) {
  const Plan& plan = explanation.preview.plan;
  Page page(width);
  add_cpu(page, explanation);
  add_pmus(page, explanation.host);
  add_permissions(page, explanation);
  add_cgroups(page, explanation);
  for (size_t set = 0; set < plan.sets.size(); ++set) add_counter_set(page, plan, set);
  add_metrics(page, plan);
  return page.text();
}

std::vector<PmuKind> pmu_kinds(const Host& host) {
  constexpr std::array<std::string_view, 4> kRoleNames{"core", "software", "per_cpu", "shared"};
  std::vector<PmuKind> kinds;
  for (const Pmu& pmu : host.pmus) {
    auto kind = std::ranges::find(kinds, pmu.kind, &PmuKind::name);
    if (kind == kinds.end()) {
      kind = kinds.insert(kind, {.name = pmu.kind, .role = kRoleNames.at(static_cast<size_t>(pmu.role))});
    }
    CpuList cpus;
    std::ranges::set_union(kind->cpus, pmu.cpus, std::back_inserter(cpus));
    kind->cpus = std::move(cpus);
    ++kind->boxes;
  }
  return kinds;
}

std::vector<std::string> held_capabilities(const Access& access) {
  std::vector<std::string> names;
  if (access.has_perfmon) names.emplace_back("CAP_PERFMON");
  if (access.has_bpf) names.emplace_back("CAP_BPF");
  if (access.has_sys_admin) names.emplace_back("CAP_SYS_ADMIN");
  return names;
}

std::string group_name(const Plan& plan, GroupRef group) {
  return fmt::format("{}#{}", plan.sets[group.set].pmu, group.group + 1);
}

std::vector<std::string> group_names(const Plan& plan, const PlannedMetric& metric) {
  return texts_of(metric.groups, [&](GroupRef group) { return group_name(plan, group); });
}

std::vector<std::string> event_names(const CounterSet& set, const std::vector<size_t>& events) {
  return texts_of(events, [&](size_t event) { return set.events[event].name; });
}

std::vector<std::string> group_users(const Plan& plan, GroupRef group) {
  std::vector<std::string> names;
  for (const PlannedMetric& planned : plan.metrics) {
    if (std::ranges::count(planned.groups, group) == 0 || planned.metric.kind == SeriesKind::total) continue;
    if (std::ranges::count(names, planned.metric.name) == 0) names.push_back(planned.metric.name);
  }
  return names;
}

}  // namespace pmu
