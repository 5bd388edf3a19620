#include "bind/event_syntax.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/input_error.h"
#include "base/text.h"

namespace pmu {
namespace {

constexpr std::string_view kModifierLetters = "ukhGHIRpPSDWeb";

bool is_name(std::string_view text) {
  return !text.empty() && text.front() != '.' && std::ranges::all_of(text, [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '.' ||
           letter == '-';
  });
}

std::string checked_name(std::string_view text) {
  text = trim(text);
  if (text.empty()) throw InputError("a name is missing");
  if (!is_name(text))
    throw InputError(fmt::format("'{}' is not a name: use letters, digits, _ . and -", text));
  return std::string(text);
}

Modifiers parse_modifiers(std::string_view text) {
  if (const size_t other = text.find_first_not_of(kModifierLetters); other != std::string_view::npos) {
    throw InputError(fmt::format("'{}' is not a list of modifiers: use u, k, h, G, H or I", text));
  }
  // p, P, S, W and b change how perf samples or groups, and not what is counted.
  if (text.find_first_of("De") != std::string_view::npos) {
    throw InputError("the modifiers D and e would take counters from other tools, and are not supported");
  }
  const auto has = [&](char letter) { return text.find(letter) != std::string_view::npos; };
  return {.user = has('u'),
          .kernel = has('k'),
          .hypervisor = has('h'),
          .guest = has('G'),
          .host = has('H'),
          .not_idle = has('I'),
          .retire_latency = has('R')};
}

EventText parse_with_terms(std::string_view text) {
  const size_t open = text.find('/');
  const size_t close = text.find('/', open + 1);
  if (close == std::string_view::npos) throw InputError("the / after the terms is missing");
  std::string_view modifiers = text.substr(close + 1);
  if (modifiers.starts_with(':')) modifiers.remove_prefix(1);
  EventText event{.form = EventText::Form::terms,
                  .head = checked_name(text.substr(0, open)),
                  .terms = parse_terms(text.substr(open + 1, close - open - 1)),
                  .modifiers = parse_modifiers(modifiers)};
  if (event.terms.empty()) throw InputError("there is no term between the two /");
  return event;
}

}  // namespace

std::string EventText::tracepoint_name() const {
  return to_lower(head + ":" + tracepoint);
}

std::vector<Term> parse_terms(std::string_view text) {
  std::vector<Term> terms;
  for (const std::string_view piece : split(text, ',')) {
    const size_t equals = piece.find('=');
    Term term{.name = to_lower(checked_name(piece.substr(0, equals)))};
    if (equals != std::string_view::npos) term.value = trim(piece.substr(equals + 1));
    const bool takes_text = term.name == "name" || term.name == "metric-id" || term.name == "cpu";
    if (term.value && !takes_text && term.value != "?" && !parse_unsigned(*term.value)) {
      throw InputError(fmt::format("the value of '{}' is not a number of at most 64 bits", piece));
    }
    terms.push_back(std::move(term));
  }
  return terms;
}

EventText parse_event(std::string_view text) {
  text = trim(text);
  if (text.find('/') != std::string_view::npos) return parse_with_terms(text);

  const size_t colon = text.find(':');
  EventText event{.head = checked_name(text.substr(0, colon))};
  if (colon == std::string_view::npos) return event;
  std::string_view rest = text.substr(colon + 1);
  if (rest.find_first_not_of(kModifierLetters) != std::string_view::npos) {
    const size_t end = rest.find(':');
    event.form = EventText::Form::tracepoint;
    event.tracepoint = checked_name(rest.substr(0, end));
    rest = end == std::string_view::npos ? "" : rest.substr(end + 1);
  }
  event.modifiers = parse_modifiers(rest);
  return event;
}

}  // namespace pmu
