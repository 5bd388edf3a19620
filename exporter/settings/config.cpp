#include "settings/config.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/input_error.h"
#include "base/text.h"
#include "bind/event_list.h"
#include "sources/subjects.h"
#include "yaml/document.h"
#include "yaml/duration.h"

namespace pmu {
namespace {

using Kind = YamlNode::Kind;

constexpr std::string_view kDefaultGroups = "core, topdown, cache, branch, dram, interconnect, scheduler";
constexpr std::string_view kDefaultCgroupGroups = "core, scheduler";
constexpr std::chrono::milliseconds kShortestInterval{100};
constexpr std::chrono::hours kLongestInterval{24};
constexpr uint64_t kMostSpareCounters = 32;
constexpr uint64_t kHighestCgroupLimit = 100'000;

void check_entry_count(const YamlNode& list, size_t count) {
  if (count > kMostListEntries) {
    list.fail(fmt::format("'{}' passes the limit of {} entries", list.key, kMostListEntries));
  }
}

const YamlNode& require(const YamlNode& map, const std::string& key, std::string_view advice = "") {
  const YamlNode* value = map.find(key);
  if (value == nullptr || (value->kind == Kind::scalar && trim(value->scalar).empty())) {
    map.fail(fmt::format("'{}' is missing under '{}'{}", key, map.key, advice));
  }
  return *value;
}

std::optional<Scope> find_scope(const YamlNode& map) {
  const YamlNode* scope = map.find("scope");
  if (scope == nullptr) return std::nullopt;
  return read_scope(scope->text(), scope->origin());
}

// In brackets or braces, YAML cuts cpu/event=0x3c,umask=0x0/k at the comma. This puts it together again.
YamlNode rejoin_events(YamlNode collection) {
  if (!collection.bracketed) return collection;
  std::vector<YamlNode> joined;
  CommaTracker tracker;
  for (YamlNode& child : collection.children) {
    const bool is_bare_key = collection.kind == Kind::map && child.kind == Kind::null;
    const bool is_bare_item = collection.kind == Kind::list && child.kind == Kind::scalar && !child.quoted;
    if (tracker.is_within_event() && (is_bare_key || is_bare_item)) {
      const std::string& piece = is_bare_key ? child.key : child.scalar;
      joined.back().scalar += "," + piece;
      tracker.pass(piece);
    } else {
      tracker = {};
      if (!child.quoted) tracker.pass(child.scalar);
      joined.push_back(std::move(child));
    }
  }
  collection.children = std::move(joined);
  return collection;
}

// YAML reads the group {cycles,instructions} as a map whose keys have no values.
bool is_group_in_braces(const YamlNode& entry) {
  const auto is_member = [](const YamlNode& child) {
    return child.kind == Kind::null && !equal_ignoring_case(child.key, "name") &&
           !equal_ignoring_case(child.key, "scope");
  };
  return entry.kind == Kind::map && entry.bracketed && !entry.children.empty() &&
         std::ranges::all_of(entry.children, is_member);
}

std::string comma_list_of(const YamlNode& entry) {
  if (!is_group_in_braces(entry)) return entry.text();
  std::vector<std::string> members(entry.children.size());
  std::ranges::transform(entry.children, members.begin(), &YamlNode::key);
  return join(members, ",");
}

std::vector<Choice> read_choice(const YamlNode& entry) {
  if (entry.kind != Kind::map || is_group_in_braces(entry))
    return read_names(comma_list_of(entry), entry.origin());
  const YamlNode map = rejoin_events(entry);
  map.check_keys({"name", "scope"});
  std::vector<Choice> choices = read_names(comma_list_of(require(map, "name")), map.origin());
  for (Choice& choice : choices) choice.scope = find_scope(map);
  return choices;
}

std::vector<Choice> read_choices(const YamlNode& list) {
  std::vector<Choice> choices;
  const YamlNode entries = rejoin_events(list);
  for (const YamlNode& entry : entries.items()) {
    std::ranges::move(read_choice(entry), std::back_inserter(choices));
    check_entry_count(list, choices.size());
  }
  return choices;
}

// Without quotes, YAML takes a literal such as #num_cpus for a comment, and leaves half a formula.
bool may_have_lost_a_literal(const YamlNode& expr) {
  if (expr.quoted) return false;
  const std::string_view text = trim(expr.text());
  return std::string_view("+-*%(,<>&|^").find(text.back()) != std::string_view::npos ||
         text.ends_with(" /") || text.ends_with(" if") || text.ends_with(" else");
}

CustomMetric read_custom_metric(const YamlNode& entry) {
  constexpr std::string_view kQuoteLiterals =
      "; put a formula in quotes if it has a literal such as #num_cpus";
  entry.check_keys({"name", "expr", "unit", "help", "scope"});
  const YamlNode& name = require(entry, "name");
  const YamlNode& expr = require(entry, "expr", kQuoteLiterals);
  const auto text_of = [](const YamlNode* value) { return std::string(value ? trim(value->text()) : ""); };
  CustomMetric metric{.name = text_of(&name),
                      .expr = text_of(&expr),
                      .unit = text_of(entry.find("unit")),
                      .help = text_of(entry.find("help")),
                      .scope = find_scope(entry),
                      .origin = expr.origin()};
  if (may_have_lost_a_literal(expr)) {
    expr.fail(fmt::format("the formula '{}' ends too early{}", metric.expr, kQuoteLiterals));
  }
  return metric;
}

std::vector<CustomMetric> read_custom_metrics(const YamlNode& list) {
  check_entry_count(list, list.items().size());
  std::vector<CustomMetric> metrics;
  for (const YamlNode& entry : list.items()) {
    if (entry.kind != Kind::null) metrics.push_back(read_custom_metric(entry));
  }
  return metrics;
}

CpuList read_cpus(const YamlNode& list) {
  check_entry_count(list, list.items().size());
  std::vector<std::string> ranges;
  for (const YamlNode& entry : list.items()) {
    for (const std::string_view range : split(entry.text(), ',')) ranges.emplace_back(range);
  }
  check_entry_count(list, ranges.size());
  const std::string text = join(ranges, ",");
  std::optional<CpuList> cpus = parse_cpu_list(text);
  if (!cpus) {
    list.fail(fmt::format("'{}' is no list of CPUs such as 2-7,10, with numbers up to {}", text,
                          kHighestCpuNumber));
  }
  return std::move(*cpus);
}

std::vector<std::string> read_patterns(const YamlNode& list) {
  std::vector<std::string> patterns;
  for (const YamlNode& entry : list.items()) {
    for (const std::string_view pattern : split(entry.text(), ',')) {
      if (std::ranges::count(split(pattern, '/'), "..") > 0) {
        entry.fail(fmt::format("'{}' must stay below the cgroup root", pattern));
      }
      patterns.emplace_back(pattern);
    }
    check_entry_count(list, patterns.size());
  }
  if (patterns.empty()) list.fail("'match' is empty; to turn cgroups off, remove 'cgroups'");
  return patterns;
}

std::vector<Choice> read_cgroup_groups(const YamlNode& cgroups) {
  const YamlNode* list = cgroups.find("groups");
  if (list == nullptr) return read_names(kDefaultCgroupGroups, cgroups.origin());
  std::vector<Choice> groups = read_choices(*list);
  if (groups.empty()) list->fail("'groups' is empty; to turn cgroups off, remove 'cgroups'");
  for (const Choice& group : groups) {
    if (group.scope)
      throw InputError(group.origin + ": a cgroup's metrics are summed over all CPUs and take no scope");
  }
  return groups;
}

CgroupSettings read_cgroup_settings(const YamlNode& cgroups) {
  cgroups.check_keys({"match", "groups", "limit", "mode"});
  CgroupSettings settings;
  settings.match = read_patterns(require(cgroups, "match", "; it takes kubernetes, slurm or globs"));
  if (const YamlNode* limit = cgroups.find("limit"))
    settings.limit = limit->whole_number(1, kHighestCgroupLimit);
  if (const YamlNode* mode = cgroups.find("mode")) {
    settings.mode = static_cast<CgroupMode>(
        choose(mode->text(), {"auto", "bpf", "kernel"}, mode->origin() + ": unknown mode"));
  }
  return settings;
}

}  // namespace

Job parse_config(const std::string& text, const std::string& file) {
  const YamlNode root = parse_yaml(text, file);
  root.check_keys(
      {"groups", "interval", "scope", "exclude_cpus", "spare_counters", "events", "metrics", "cgroups"});
  Job job;
  Selection& selection = job.selection;
  const YamlNode* groups = root.find("groups");
  selection.groups = groups ? read_choices(*groups) : read_names(kDefaultGroups, "the default groups");
  selection.scope = find_scope(root).value_or(selection.scope);
  if (const YamlNode* interval = root.find("interval")) {
    selection.interval = read_interval(interval->text(), interval->origin());
  }
  if (const YamlNode* cpus = root.find("exclude_cpus")) selection.exclude_cpus = read_cpus(*cpus);
  if (const YamlNode* spare = root.find("spare_counters")) {
    selection.spare_counters = static_cast<int>(spare->whole_number(0, kMostSpareCounters));
  }
  if (const YamlNode* events = root.find("events")) selection.events = read_choices(*events);
  if (const YamlNode* metrics = root.find("metrics")) selection.metrics = read_custom_metrics(*metrics);
  if (const YamlNode* cgroups = root.find("cgroups")) {
    job.cgroups = read_cgroup_settings(*cgroups);
    selection.other_subjects = {{kCgroups, read_cgroup_groups(*cgroups), job.cgroups->limit}};
  }
  return job;
}

std::vector<Choice> read_names(std::string_view comma_list, const std::string& origin) {
  std::vector<Choice> choices;
  try {
    for (std::string& name : split_event_list(comma_list))
      choices.push_back({.name = std::move(name), .origin = origin});
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", origin, error.what()));
  }
  if (choices.size() > kMostListEntries)
    throw InputError(fmt::format("{}: the list passes the limit of {} entries", origin, kMostListEntries));
  return choices;
}

Scope read_scope(std::string_view text, const std::string& origin) {
  return static_cast<Scope>(
      choose(text, {kScopeNames.begin(), kScopeNames.end()}, origin + ": unknown scope"));
}

std::chrono::nanoseconds read_interval(std::string_view text, const std::string& origin) {
  const std::optional<std::chrono::nanoseconds> interval = parse_duration(text);
  if (!interval) {
    throw InputError(fmt::format(
        "{}: the interval must be a time with its unit, such as 15s or 1m30s, not '{}'", origin, text));
  }
  if (*interval < kShortestInterval || *interval > kLongestInterval) {
    throw InputError(fmt::format("{}: the interval must be from {}ms to {}h, not '{}'", origin,
                                 kShortestInterval.count(), kLongestInterval.count(), text));
  }
  return *interval;
}

size_t choose(std::string_view word, const std::vector<std::string>& choices, const std::string& complaint) {
  word = trim(word);
  for (size_t index = 0; index < choices.size(); ++index) {
    if (equal_ignoring_case(word, choices[index])) return index;
  }
  throw InputError(fmt::format("{} '{}'{}; the choices are {}", complaint, word,
                               suggest_spelling(word, choices), join(choices, ", ")));
}

}  // namespace pmu
