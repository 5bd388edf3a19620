#include "bind/event_encoding.h"

#include <fmt/core.h>
#include <linux/hw_breakpoint.h>

#include <algorithm>

#include "base/text.h"

namespace pmu {
namespace {

// For a term that is not in the PMU's format. Most of perf's own are about sampling, or about its reports.
void check_has_no_effect(const Pmu& box, const Term& term, uint64_t value) {
  constexpr std::array kWithoutEffect{"name", "metric-id",  "percore",      "period",     "freq",
                                      "time", "call-graph", "branch_type",  "stack-size", "max-stack",
                                      "nr",   "overwrite",  "no-overwrite", "aux-output", "aux-sample-size"};
  if (std::ranges::count(kWithoutEffect, term.name) > 0 || (term.name == "event" && value == 0)) return;
  if (term.name == "inherit" || term.name == "no-inherit") {
    if ((term.name == "inherit") == (value != 0)) return;
    throw Absent(Reason::no_event, "a task is always counted with its children; leave out " + term.name);
  }
  if (term.name == "cpu") {
    // Intel's tables name a core type in it, whose CPUs are those of the metric anyway.
    if (term.value.value_or("").starts_with("cpu_")) return;
    throw Absent(Reason::no_event, "an event cannot choose its CPUs; use scope: cpu or exclude_cpus");
  }
  throw Absent(Reason::no_event, fmt::format("the {} PMU has no event or term '{}'{}", box.kind, term.name,
                                             pointer_to_raw_event(term.name)));
}

}  // namespace

std::array<uint64_t, 4> encode(const Pmu& box, const std::vector<Term>& terms) {
  std::array<uint64_t, 4> config{};
  for (const Term& term : terms) {
    const auto is_given = [&](const Term& other) { return other.name == term.name && other.value != "?"; };
    if (term.value == "?" && std::ranges::any_of(terms, is_given)) continue;
    if (term.value == "?")
      throw Absent(Reason::no_event, fmt::format("it needs a value for '{}'", term.name));

    const uint64_t value = term.value ? parse_unsigned(*term.value).value_or(0) : 1;
    const auto* const word = std::ranges::find(kConfigWordNames, term.name);
    const auto field = box.layout->format.find(term.name);
    if (word != kConfigWordNames.end()) {
      config.at(word - kConfigWordNames.begin()) |= value;
    } else if (field != box.layout->format.end()) {
      const std::optional<uint64_t> bits = field->second.spread(value);
      if (!bits)
        throw Absent(Reason::no_event,
                     fmt::format("{}={:#x} is too large for {}", term.name, value, box.kind));
      config.at(field->second.word) |= *bits;
    } else if (const auto raw = raw_config(term.name); raw && !term.value) {
      config[0] |= *raw;
    } else {
      check_has_no_effect(box, term, value);
    }
  }
  return config;
}

std::vector<Term> breakpoint_terms(const Breakpoint& breakpoint, const std::string& architecture) {
  // For code, x86 demands the length of a long and Arm that of an instruction.
  const bool is_long = breakpoint.accesses == HW_BREAKPOINT_X && architecture != "arm64";
  return {{"config", std::to_string(breakpoint.accesses)},
          {"config1", std::to_string(breakpoint.address)},
          {"config2", std::to_string(breakpoint.bytes.value_or(is_long ? 8 : 4))}};
}

}  // namespace pmu
