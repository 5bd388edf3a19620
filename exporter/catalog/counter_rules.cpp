#include "catalog/counter_rules.h"

#include <algorithm>

#include "base/text.h"

namespace pmu {
namespace {

// VALUE or VALUE/MASK
BitPattern parse_pattern(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  BitPattern pattern{.value = parse_unsigned(parts.at(0)).value()};
  if (parts.size() > 1) pattern.mask = parse_unsigned(parts[1]).value();
  return pattern;
}

CounterMask parse_counters(const std::vector<std::string>& names) {
  constexpr std::string_view kFixed = "fixed";
  CounterMask counters = 0;
  for (const std::string& name : names) {
    if (name == "general") {
      counters |= kGeneralCounters;
    } else if (name.starts_with(kFixed)) {
      counters |= CounterMask{1} << (kFirstFixedCounter + parse_unsigned(name.substr(kFixed.size())).value());
    } else {
      counters |= CounterMask{1} << parse_unsigned(name).value();
    }
  }
  return counters;
}

CounterRule rule_of_row(const Row& row) {
  CounterRule rule{.takes_pair = row.has("Pair"),
                   .is_moved = row.has("Moved"),
                   .add_up_to_leader = row.has("AddUpToLeader")};
  for (const std::string& anchor : row.list("Follows"))
    rule.follows.push_back(parse_unsigned(anchor).value());
  for (const std::string& text : row.list("Events")) rule.events.push_back(parse_pattern(text));
  if (row.has("Counter")) rule.counters = parse_counters(row.list("Counter"));
  if (row.has("Leader")) rule.leader = parse_pattern(row.text("Leader"));
  if (row.has("Register")) {
    rule.shared = {.name = row.text("Register"),
                   .word = parse_unsigned(row.text("Word")).value_or(0),
                   .bits = parse_unsigned(row.text("Bits")).value_or(~uint64_t{0}),
                   .copies = parse_unsigned(row.text("Copies")).value_or(1)};
  }
  return rule;
}

}  // namespace

bool CounterRule::covers(uint64_t config) const {
  return std::ranges::any_of(events, [&](const BitPattern& pattern) { return pattern.matches(config); });
}

std::optional<uint64_t> PmuRules::leader_of(uint64_t config) const {
  for (const CounterRule& rule : rules) {
    if (!rule.leader || !rule.covers(config)) continue;
    const uint64_t leader = (config & ~rule.leader->mask) | rule.leader->value;
    if (leader != config) return leader;
  }
  return std::nullopt;
}

PmuRules rules_of_rows(const std::vector<const Row*>& rows) {
  PmuRules rules;
  for (const Row* row : rows) {
    if (row->has("Events")) {
      rules.rules.push_back(rule_of_row(*row));
      continue;
    }
    if (const auto count = parse_unsigned(row->text("CountersNumGeneric"))) {
      rules.general_counters = static_cast<int>(*count);
    }
    if (row->has("Probe")) rules.probe = parse_unsigned(row->text("Probe"));
    if (row->has("Clock")) rules.clock = parse_unsigned(row->text("Clock"));
    if (row->has("Watchdog")) rules.watchdog = parse_unsigned(row->text("Watchdog"));
    for (const std::string& anchor : row->list("Anchors"))
      rules.anchors.push_back(parse_unsigned(anchor).value());
  }
  return rules;
}

}  // namespace pmu
