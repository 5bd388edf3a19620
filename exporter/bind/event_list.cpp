#include "bind/event_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "base/input_error.h"
#include "base/text.h"
#include "bind/event_syntax.h"

namespace pmu {
namespace {

constexpr size_t kNone = std::string_view::npos;

// Where a group opens in an entry. After the first slash a brace can only be part of a name.
size_t opening_brace(std::string_view entry) {
  return entry.substr(0, entry.find('/')).find('{');
}

size_t closing_brace(std::string_view entry) {
  const size_t slash = entry.rfind('/');
  return entry.find('}', slash == kNone ? 0 : slash);
}

std::vector<std::string> split_between_events(std::string_view text) {
  std::vector<std::string> entries;
  CommaTracker tracker;
  for (size_t start = 0; start <= text.size();) {
    const size_t comma = std::min(text.find(',', start), text.size());
    const std::string_view raw = text.substr(start, comma - start);
    start = comma + 1;
    const CommaTracker before = tracker;
    tracker.pass(raw);
    const std::string_view piece = before.is_in_quotes() || tracker.is_in_quotes() ? raw : trim(raw);
    if (piece.empty() && !before.is_in_quotes()) continue;
    if (before.is_within_event()) {
      entries.back() += fmt::format(",{}", piece);
    } else {
      entries.emplace_back(piece);
    }
  }
  for (std::string& entry : entries) entry = std::string(trim(entry));
  return entries;
}

// As in perf, a group's modifiers add to a member's own.
std::string with_modifiers(std::string member, std::string_view letters) {
  const std::optional<EventText> event = try_parse_event(member);
  if (!event || letters.empty()) return member;
  std::string present = event->modifier_letters;
  if (present.empty() && !member.ends_with('/') && !member.ends_with(':')) member += ':';
  for (const char letter : letters) {
    if (present.find(letter) != kNone) continue;
    present += letter;
    member += letter;
  }
  return member;
}

std::string_view group_modifiers(std::string_view after_brace) {
  after_brace = trim(after_brace);
  if (after_brace.empty()) return {};
  if (!after_brace.starts_with(':'))
    throw InputError(fmt::format("expected a comma or :MODIFIERS after a group, not '{}'", after_brace));
  parse_modifiers(after_brace.substr(1));
  return after_brace.substr(1);
}

}  // namespace

void CommaTracker::pass(std::string_view piece) {
  const size_t brace = opening_brace(piece);
  const bool is_breakpoint =
      !among_terms_ && trim(piece.substr(brace == kNone ? 0 : brace + 1)).starts_with("mem:");
  for (size_t start = 0; start <= piece.size();) {
    const size_t slash = std::min(piece.find('/', start), piece.size());
    if (among_terms_) in_quotes_ = ends_in_quotes(piece.substr(start, slash - start), in_quotes_);
    const bool is_length =
        is_breakpoint && start == 0 && piece.find_first_of("0123456789", slash) == slash + 1;
    if (slash < piece.size() && !in_quotes_ && !is_length) among_terms_ = !among_terms_;
    start = slash + 1;
  }
}

std::vector<std::string> split_event_list(std::string_view text) {
  std::vector<std::string> events;
  size_t group_start = kNone;
  for (const std::string& whole : split_between_events(text)) {
    std::string_view entry = whole;
    // A group's name, before the brace, is only a heading in perf's reports.
    for (size_t open = opening_brace(entry); open != kNone; open = opening_brace(entry)) {
      if (group_start != kNone) throw InputError("a group in braces cannot hold another");
      group_start = events.size();
      entry.remove_prefix(open + 1);
    }
    const size_t close = closing_brace(entry);
    if (const std::string_view event = trim(entry.substr(0, close)); !event.empty())
      events.emplace_back(event);
    if (close == kNone) continue;

    if (group_start == kNone) throw InputError(fmt::format("the }} in '{}' closes no group", whole));
    if (group_start == events.size()) throw InputError("a group in braces is empty");
    const std::string_view letters = group_modifiers(entry.substr(close + 1));
    for (size_t member = group_start; member < events.size(); ++member)
      events[member] = with_modifiers(events[member], letters);
    group_start = kNone;
  }
  if (group_start != kNone) throw InputError("the } after a group is missing");
  return events;
}

}  // namespace pmu
