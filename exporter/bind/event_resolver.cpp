#include "bind/event_resolver.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <cerrno>

#include "base/input_error.h"
#include "base/text.h"
#include "bind/event_encoding.h"
#include "bind/generic_events.h"
#include "catalog/mapfile.h"

namespace pmu {

// An event that has been found, and is yet to be encoded.
struct EventResolver::Match {
  Boxes boxes;
  std::string name;
  std::vector<Term> terms;
  std::optional<EventCode> generic;  // In place of terms.
  const TableEvent* entry = nullptr;
  std::string scale_unit;
  std::string own_text;  // If it is one of the events that a glob stands for.
};

namespace {

bool goes_by(const Pmu& box, const std::string& name) {
  const auto takes_in = [&](std::string_view box_name) {
    return has_wildcard(name) ? matches_glob(name, std::string(box_name)) : pmu_name_covers(name, box_name);
  };
  const auto covers = [&](std::string_view box_name) {
    constexpr std::string_view kPrefix = "uncore_";
    return takes_in(box_name) || (box_name.starts_with(kPrefix) && takes_in(box_name.substr(kPrefix.size())));
  };
  return covers(box.name) || (!box.alias.empty() && covers(box.alias));
}

bool belongs_to(const TableEvent& event, const Pmu& box) {
  if (event.pmu.empty()) return box.role == PmuRole::core;
  return goes_by(box, event.pmu) && (event.compat.empty() || matches_whole(event.compat, box.identifier));
}

// The terms of a table or of sysfs are not the user's mistake.
std::vector<Term> stored_terms(const std::string& name, const std::string& text) {
  try {
    return parse_terms(text);
  } catch (const InputError& error) {
    throw Absent(Reason::no_event,
                 fmt::format("the definition of {} cannot be read: {}", name, error.what()));
  }
}

bool has_unit_masks(const Catalog& catalog, const std::string& name) {
  const std::string prefix = name + ".";
  return std::ranges::any_of(catalog.events(), [&](const TableEvent& event) {
    return equal_ignoring_case(std::string_view(event.name).substr(0, prefix.size()), prefix);
  });
}

void refuse_tool_event(const std::string& name) {
  if (name != "duration_time" && name != "user_time" && name != "system_time") return;
  throw Absent(Reason::no_event, name +
                                     " is timed by perf, and is no counter; task-clock counts CPU time, and "
                                     "pmu_window_duration_seconds has a window's length");
}

bool counts_both_threads(const Pmu& box, const EventCode& code) {
  const auto any = box.layout->format.find("any");
  return code.type == box.type && any != box.layout->format.end() &&
         (code.config.at(any->second.word) & any->second.bits) != 0;
}

bool happens_in_kernel(const EventCode& code) {
  constexpr std::array<uint64_t, 3> kSchedulerEvents{
      PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_CPU_MIGRATIONS, PERF_COUNT_SW_CGROUP_SWITCHES};
  return code.type == PERF_TYPE_TRACEPOINT ||
         (code.type == PERF_TYPE_SOFTWARE && std::ranges::count(kSchedulerEvents, code.config[0]) > 0);
}

std::string name_of_set(const std::vector<const Pmu*>& boxes, const Host& host) {
  if (boxes.empty() || boxes.front()->name == "msr") return std::string(kSoftwareSet);
  const std::string& kind = boxes.front()->kind;
  if (std::ssize(boxes) == std::ranges::count(host.pmus, kind, &Pmu::kind)) return kind;
  std::vector<std::string> names(boxes.size());
  std::ranges::transform(boxes, names.begin(), &Pmu::name);
  return join(names, "+");
}

}  // namespace

std::set<int> BoundEvent::cpus() const {
  std::set<int> all;
  for (const Pmu* box : boxes) all.insert(box->cpus.begin(), box->cpus.end());
  return all;
}

Unavailable no_core_pmu(const Host& host) {
  return {Reason::no_pmu,
          host.identity.virtual_machine
              ? "this virtual machine has no core PMU; turn on PMU passthrough in the hypervisor "
                "(QEMU: -cpu host), or use an instance type that has one"
              : "the kernel offers no core PMU; in a virtual machine turn on PMU passthrough, "
                "otherwise see what `dmesg | grep -i pmu` says"};
}

EventResolver::EventResolver(const Machine& machine, const KernelFacts& facts)
    : machine_(machine), facts_(facts) {
  for (const Pmu& box : machine.host.pmus) {
    if ((box.cpus.empty() && box.hidden_cpus.empty()) || box.role == PmuRole::software) continue;
    const auto same_kind = [&](const Boxes& boxes) { return boxes.front()->kind == box.kind; };
    const auto found = std::ranges::find_if(kinds_, same_kind);
    (found == kinds_.end() ? kinds_.emplace_back() : *found).push_back(&box);
  }
}

Resolution EventResolver::resolve(const std::string& text, const std::string& core_pmu) const {
  EventText event = parse_event(text);
  if (event.form == EventText::Form::pair && is_libpfm_spelling(event)) {
    event.head = event.table_name();
    event.form = EventText::Form::name;
  }
  try {
    const std::vector<Match> matches = match_text(event, core_pmu);
    if (matches.empty()) return explain_absence(event);

    if (event.modifiers.retire_latency) {
      const TableEvent* entry = matches.front().entry;
      if (entry != nullptr && entry->retire_latency) return {.retire_latency = entry->retire_latency};
      throw Absent(Reason::unreliable,
                   fmt::format("{} is a sampled latency, and the tables store no value for it", text));
    }
    Resolution resolution;
    std::vector<const Pmu*> shared_boxes;
    for (const Match& match : matches) {
      resolution.parts.push_back(bind(match, event.modifiers));
      // What follows a glob, such as its modifiers, holds for each match.
      const size_t glob_end = std::min(text.find_first_of(":/", text.find(':') + 1), text.size());
      resolution.parts.back().name = match.own_text.empty() ? text : match.own_text + text.substr(glob_end);
      if (match.name.empty())
        resolution.parts.back().may_stay_zero = machine_.catalog->traits_of(text).may_stay_zero;
      if (resolution.parts.back().role == PmuRole::shared)
        std::ranges::copy(match.boxes, std::back_inserter(shared_boxes));
    }
    for (BoundEvent& part : resolution.parts) {
      if (part.role == PmuRole::shared) part.scope = scope_of_boxes(machine_.host.topology, shared_boxes);
    }
    return resolution;
  } catch (const Absent& absent) {
    // A core PMU's events are all in some table, so what cpu/event=NAME/ names can be told from a mistake.
    const bool is_unknown = to_lower(event.head).starts_with("cpu") && !event.named_event.empty() &&
                            resolve(event.named_event, "").is_unknown_name;
    return {.failure = absent.why, .is_unknown_name = is_unknown, .name = event.named_event};
  }
}

std::vector<EventResolver::Match> EventResolver::match_text(const EventText& event,
                                                            const std::string& core_pmu) const {
  const std::string head = to_lower(event.head);
  std::vector<Match> matches;
  switch (event.form) {
    case EventText::Form::terms:
      if (auto on_pmu = match_on_pmu(head, event, core_pmu)) return std::move(*on_pmu);
      [[fallthrough]];
    case EventText::Form::name:
      refuse_tool_event(head);
      matches = match_name(head, core_pmu);
      break;
    case EventText::Form::pair:
      matches = match_tracepoints(event);
      break;
    case EventText::Form::numeric:
      matches =
          match_numbers(parse_unsigned(event.head).value(), parse_unsigned(event.tail).value(), core_pmu);
      break;
    case EventText::Form::breakpoint:
      matches = match_numbers(PERF_TYPE_BREAKPOINT, 0, core_pmu);
      matches.front().terms = breakpoint_terms(event.breakpoint, machine_.host.identity.architecture);
      break;
  }
  for (Match& match : matches) std::ranges::copy(event.terms, std::back_inserter(match.terms));
  return matches;
}

// Nothing if no PMU has that name.
std::optional<std::vector<EventResolver::Match>> EventResolver::match_on_pmu(
    const std::string& pmu, const EventText& event, const std::string& core_pmu) const {
  const bool is_kernels_own = pmu == kSoftwareSet || pmu == "tracepoint";
  const std::vector<Boxes> kinds = is_kernels_own ? std::vector<Boxes>(1) : boxes_named(pmu, core_pmu);
  if (kinds.empty()) return std::nullopt;
  if (event.terms.empty())
    throw InputError(fmt::format("it names the {} PMU, but no event between the two /", pmu));
  if (pmu == "tracepoint")
    return {{Match{.terms = event.terms, .generic = EventCode{.type = PERF_TYPE_TRACEPOINT}}}};

  std::vector<Match> matches = match_terms(kinds, event.terms);
  // A wildcard may take in PMUs of other kinds, which lack the event.
  const auto is_lacking = [](const Match& match) {
    try {
      encode(*match.boxes.front(), match.terms);
      return false;
    } catch (const Absent&) {
      return true;
    }
  };
  if (has_wildcard(pmu) && !std::ranges::all_of(matches, is_lacking)) std::erase_if(matches, is_lacking);
  return matches;
}

std::vector<EventResolver::Match> EventResolver::match_numbers(uint64_t type, uint64_t config,
                                                               const std::string& core_pmu) const {
  if (const GenericEvent* generic = find_generic_event(type, config))
    return match_name(to_lower(generic->name), core_pmu);
  if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT)
    return {Match{.generic = EventCode{.type = static_cast<uint32_t>(type), .config = {config}}}};
  if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE)
    throw Absent(Reason::no_event, fmt::format("type {} has no generic event {:#x}", type, config));

  for (const Boxes& boxes : kinds_) {
    const auto box = std::ranges::find(boxes, type, &Pmu::type);
    if (box != boxes.end()) return {Match{.boxes = {*box}, .terms = {{"config", std::to_string(config)}}}};
  }
  // Arm's core PMUs have other numbers, and take raw events all the same.
  if (type == PERF_TYPE_RAW) {
    std::vector<Match> raw = match_name(fmt::format("r0x{:x}", config), core_pmu);
    if (!raw.empty()) return raw;
    throw Absent(Reason::no_pmu, no_core_pmu(machine_.host).detail);
  }
  throw Absent(Reason::no_pmu, type == PERF_TYPE_BREAKPOINT
                                   ? "the kernel offers no breakpoint PMU"
                                   : fmt::format("the kernel offers no PMU of type {}", type));
}

EventCode EventResolver::raw_core_event(const Pmu& pmu, uint64_t config) const {
  BoundEvent event{.key = {.code = {.type = pmu.type, .config = {config}}}};
  apply_modifiers({}, event);
  return event.key.code;
}

std::vector<EventResolver::Boxes> EventResolver::boxes_named(const std::string& name,
                                                             const std::string& core_pmu) const {
  std::vector<Boxes> kinds;
  for (Boxes boxes : kinds_) {
    std::erase_if(boxes, [&](const Pmu* box) {
      // On Intel's hybrids `cpu` stands for each core type.
      if (name == "cpu" && box->name.starts_with("cpu_")) return !core_pmu.empty() && box->name != core_pmu;
      const bool is_other_type = box->role == PmuRole::core && !core_pmu.empty() && box->name != core_pmu;
      return !goes_by(*box, name) || (has_wildcard(name) && is_other_type);
    });
    if (!boxes.empty()) kinds.push_back(std::move(boxes));
  }
  return kinds;
}

// A name that a core PMU has means nothing else: some uncore PMUs have a `cycles` too.
std::vector<EventResolver::Match> EventResolver::match_name(const std::string& name,
                                                            const std::string& core_pmu) const {
  if (auto software = match_on({}, name)) return {std::move(*software)};
  for (const bool core : {true, false}) {
    std::vector<Match> matches;
    for (const Boxes& boxes : kinds_) {
      if ((boxes.front()->role == PmuRole::core) != core) continue;
      if (core && !core_pmu.empty() && boxes.front()->name != core_pmu) continue;
      if (auto match = match_on(boxes, name)) matches.push_back(std::move(*match));
    }
    if (!matches.empty() || find_generic_event(name) != nullptr) return matches;
  }
  return {};
}

// No boxes stand for the software PMU.
std::optional<EventResolver::Match> EventResolver::match_on(const Boxes& boxes,
                                                            const std::string& name) const {
  const GenericEvent* generic = find_generic_event(name);
  if (boxes.empty()) {
    if (generic == nullptr || generic->type != PERF_TYPE_SOFTWARE) return std::nullopt;
    return Match{.name = name,
                 .generic = EventCode{.type = generic->type, .config = {generic->config}},
                 .scale_unit = generic->name.ends_with("-clock") ? "1ns" : ""};
  }
  for (const TableEvent& entry : machine_.catalog->find_events(name)) {
    Boxes owners = boxes;
    std::erase_if(owners, [&](const Pmu* box) { return !belongs_to(entry, *box); });
    if (owners.empty()) continue;
    return Match{std::move(owners), name, stored_terms(name, entry.terms), {}, &entry, entry.scale_unit};
  }

  const Pmu& box = *boxes.front();
  const bool is_generic =
      box.role == PmuRole::core && generic != nullptr && generic->type != PERF_TYPE_SOFTWARE;
  std::vector<std::string> names{name};
  if (is_generic) {
    std::ranges::copy(generic->aliases, std::back_inserter(names));
    names.push_back(to_lower(generic->name));
  }
  for (const std::string& candidate : names) {
    const auto listed = box.layout->events.find(candidate);
    if (listed == box.layout->events.end()) continue;
    if (listed->second.is_level) throw Absent(Reason::unreliable, name + " is a level, and not a count");
    return Match{boxes, name,    stored_terms(name, listed->second.terms),
                 {},    nullptr, listed->second.scale_unit};
  }
  if (box.role == PmuRole::core && raw_config(name)) return Match{boxes, name, {Term{.name = name}}};
  if (!is_generic) return std::nullopt;
  const uint64_t core_type = machine_.host.core_pmus().size() > 1 ? uint64_t{box.type} << 32 : 0;
  return Match{boxes, name, {}, EventCode{.type = generic->type, .config = {generic->config | core_type}}};
}

std::vector<EventResolver::Match> EventResolver::match_terms(const std::vector<Boxes>& kinds,
                                                             const std::vector<Term>& terms) const {
  std::vector<Match> matches;
  for (const Boxes& boxes : kinds) {
    Match match{.boxes = boxes};
    std::vector<Term> others;
    for (const Term& term : terms) {
      const bool may_be_event = !term.value && match.name.empty() &&
                                (boxes.empty() || !boxes.front()->layout->format.contains(term.name));
      std::optional<Match> named = may_be_event ? match_on(boxes, term.name) : std::nullopt;
      if (named) {
        match = std::move(*named);
      } else {
        others.push_back(term);
      }
    }
    std::ranges::move(others, std::back_inserter(match.terms));
    if (boxes.empty() && !match.generic) match.generic = EventCode{.type = PERF_TYPE_SOFTWARE};
    matches.push_back(std::move(match));
  }
  return matches;
}

bool EventResolver::is_libpfm_spelling(const EventText& event) const {
  const auto known = machine_.tracepoints.find(event.tracepoint_name());
  if (known != machine_.tracepoints.end() && !known->second.ids.empty()) return false;
  if (has_wildcard(event.tracepoint_name())) return false;
  return has_unit_masks(*machine_.catalog, event.head) ||
         machine_.events_of_other_cpus.contains(event.tracepoint_name());
}

std::vector<EventResolver::Match> EventResolver::match_tracepoints(const EventText& event) const {
  const std::string pattern = event.tracepoint_name();
  const auto known = machine_.tracepoints.find(pattern);
  const TracepointMatches tracepoint =
      known == machine_.tracepoints.end() ? TracepointMatches{} : known->second;
  if (tracepoint.ids.size() > kMostTracepointsOfGlob) {
    throw Absent(Reason::limit, fmt::format("{} matches {} tracepoints, and the limit for one glob is {}",
                                            pattern, tracepoint.ids.size(), kMostTracepointsOfGlob));
  }
  const bool is_glob = has_wildcard(pattern) || tracepoint.ids.size() > 1;
  std::vector<Match> matches;
  matches.reserve(tracepoint.ids.size());
  for (const auto& [name, id] : tracepoint.ids) {
    matches.push_back({.generic = EventCode{.type = PERF_TYPE_TRACEPOINT, .config = {id}},
                       .own_text = is_glob ? name : ""});
  }
  if (!matches.empty()) return matches;

  // What follows an event's name can only be modifiers, so this throws.
  if (find_generic_event(event.head) != nullptr || raw_config(event.head) ||
      !machine_.catalog->find_events(event.head).empty()) {
    parse_modifiers(event.tail);
  }
  if (has_unit_masks(*machine_.catalog, event.head)) check_no_wildcard(event.table_name());
  if (tracepoint.error == EACCES) {
    throw Absent(Reason::permission,
                 "tracefs is readable by root only; grant CAP_DAC_READ_SEARCH, or remount it for a group of "
                 "ours: mount -o remount,gid=GROUP,mode=750 /sys/kernel/tracing");
  }
  if (tracepoint.error == ENODEV) {
    throw Absent(Reason::no_pmu, "tracefs is not mounted: mount -t tracefs nodev /sys/kernel/tracing");
  }
  throw Absent(Reason::no_event, "this kernel has no tracepoint " + pattern);
}

BoundEvent EventResolver::bind(const Match& match, const Modifiers& modifiers) const {
  static const auto kNoLayout = std::make_shared<const PmuLayout>();
  const Pmu software{
      .kind = match.generic && match.generic->type == PERF_TYPE_TRACEPOINT ? "tracepoint" : "software",
      .role = PmuRole::software,
      .layout = kNoLayout};
  const Pmu& box = match.boxes.empty() ? software : *match.boxes.front();
  EventCode code = match.generic.value_or(EventCode{.type = box.type});
  std::ranges::transform(code.config, encode(box, match.terms), code.config.begin(), std::bit_or());

  const EventTraits traits = machine_.catalog->traits_of(match.name);
  const bool core_wide = box.role == PmuRole::core && (traits.core_wide || counts_both_threads(box, code));
  BoundEvent event{.key = {name_of_set(match.boxes, machine_.host), code},
                   .kind = box.kind,
                   .role = box.role,
                   .boxes = match.boxes,
                   .scope = core_wide && machine_.host.topology.has_smt(box.cpus) ? Scope::core : Scope::cpu,
                   .counters = match.entry != nullptr ? match.entry->counters : 0,
                   .always_moves = traits.always_moves,
                   // With a modifier it may count a part of the work only.
                   .moves_with_work = traits.moves_with_work && modifiers == Modifiers{},
                   .may_stay_zero = traits.may_stay_zero,
                   .scale_unit = match.scale_unit};
  apply_modifiers(modifiers, event);
  return event;
}

void EventResolver::apply_modifiers(const Modifiers& modifiers, BoundEvent& event) const {
  EventCode& code = event.key.code;
  const bool names_level = modifiers.user || modifiers.kernel || modifiers.hypervisor;
  if (event.role != PmuRole::core && event.role != PmuRole::software && code.type != PERF_TYPE_BREAKPOINT) {
    if (!names_level && !modifiers.guest && !modifiers.host && !modifiers.not_idle) return;
    throw Absent(Reason::no_event,
                 fmt::format("the {} PMU counts everything, and takes no modifier", event.kind));
  }
  if (facts_.user_mode_only && (modifiers.kernel || modifiers.hypervisor || happens_in_kernel(code))) {
    throw Absent(Reason::permission,
                 "it counts in the kernel: " + explain_refusal(machine_.host.access, EACCES, false));
  }
  code.exclude_user = names_level && !modifiers.user;
  code.exclude_kernel = (names_level && !modifiers.kernel) || facts_.user_mode_only;
  code.exclude_hypervisor = (names_level && !modifiers.hypervisor) || facts_.user_mode_only;
  code.exclude_idle = modifiers.not_idle;
  code.exclude_host = modifiers.guest && !modifiers.host;
  code.exclude_guest = modifiers.host && !modifiers.guest;
  if (event.role == PmuRole::core && (facts_.must_exclude_guest || machine_.host.mediated_guest_pmu)) {
    if (modifiers.guest) throw Absent(Reason::no_event, "this host cannot count its guests");
    code.exclude_guest = true;
  }
}

Resolution EventResolver::explain_absence(const EventText& event) const {
  const Host& host = machine_.host;
  const std::span<const TableEvent> entries = machine_.catalog->find_events(event.head);
  const bool is_known = !entries.empty() || find_generic_event(event.head) != nullptr ||
                        raw_config(event.head) || event.form == EventText::Form::numeric;
  const bool names_pmu = event.form == EventText::Form::terms && !is_known;
  const std::string pmu = names_pmu ? event.head : entries.empty() ? "" : entries.front().pmu;
  const bool is_core = pmu.empty() || pmu == "cpu" || pmu.starts_with("cpu_");

  Resolution resolution{.is_unknown_name = !is_known && !names_pmu, .name = event.head};
  if (is_core && host.core_pmus().empty()) {
    resolution.failure = no_core_pmu(host);
  } else if (std::ranges::any_of(host.pmus,
                                 [&](const Pmu& box) { return box.cpus.empty() && goes_by(box, pmu); })) {
    resolution.failure = {Reason::no_pmu, fmt::format("no CPU of the {} PMU is online", pmu)};
  } else if (names_pmu || !is_core) {
    resolution.failure = {
        Reason::no_pmu,
        fmt::format("the kernel offers no {} PMU: {}", pmu,
                    host.identity.virtual_machine ? "virtual machines rarely have one"
                                                  : "this machine lacks it, or its driver is not loaded")};
  } else {
    resolution.failure = {Reason::no_event,
                          fmt::format("no {} event on this {}", event.head, is_known ? "core type" : "CPU")};
  }
  return resolution;
}

}  // namespace pmu
