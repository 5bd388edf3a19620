#include "bind/event_syntax.h"

#include <fmt/core.h>
#include <linux/hw_breakpoint.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <span>

#include "base/input_error.h"
#include "base/text.h"

namespace pmu {
namespace {

constexpr std::string_view kModifierLetters = "ukhGHIRpPSDWeb";
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kWildcardSigns = "*?[]!";

bool consists_of(std::string_view text, std::string_view letters) {
  return text.find_first_not_of(letters) == std::string_view::npos;
}

std::string_view unquoted(std::string_view text) {
  const bool is_quoted = text.size() >= 2 && text.front() == '\'' && text.back() == '\'';
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

std::string checked_pattern(std::string_view text) {
  text = unquoted(trim(text));
  if (text.empty()) throw InputError("a name is missing");
  const auto is_allowed = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '.' ||
           letter == '-' || kWildcardSigns.find(letter) != std::string_view::npos;
  };
  if (text.front() == '.' || !std::ranges::all_of(text, is_allowed))
    throw InputError(fmt::format("'{}' is not a name: use letters, digits, _ . and -", text));
  return std::string(text);
}

std::string checked_name(std::string_view text) {
  std::string name = checked_pattern(text);
  check_no_wildcard(name);
  return name;
}

uint64_t checked_number(std::string_view text, std::string_view what) {
  if (const std::optional<uint64_t> number = parse_unsigned(text)) return *number;
  throw InputError(fmt::format("{} is not a number of at most 64 bits", what));
}

// As in msr/event=tsc/. Hexadecimal digits are more likely a code that lacks its 0x.
bool is_event_name(std::string_view value) {
  return !consists_of(value, "0123456789abcdefABCDEF?") && kDigits.find(value.front()) == std::string::npos;
}

std::vector<std::string_view> split_terms(std::string_view text) {
  std::vector<std::string_view> terms;
  size_t start = 0;
  bool in_quotes = false;
  for (size_t from = 0; from <= text.size();) {
    const size_t comma = std::min(text.find(',', from), text.size());
    in_quotes = ends_in_quotes(text.substr(from, comma - from), in_quotes);
    from = comma + 1;
    if (in_quotes) continue;
    if (const std::string_view term = trim(text.substr(start, comma - start)); !term.empty())
      terms.push_back(term);
    start = from;
  }
  if (in_quotes) throw InputError("a quote is never closed");
  return terms;
}

Term parse_term(std::string_view text) {
  if (text.starts_with('@'))
    throw InputError(fmt::format("'{}' sets up a tracing driver, which counts nothing", text));
  const size_t equals = text.find('=');
  Term term{.name = to_lower(checked_name(text.substr(0, equals)))};
  if (equals == std::string_view::npos) return term;

  const std::string_view value = trim(text.substr(equals + 1));
  constexpr std::array kTakeText{"name", "metric-id", "cpu", "call-graph", "branch_type"};
  if (std::ranges::count(kTakeText, term.name) == 0 && value != "?")
    checked_number(value, fmt::format("the value of '{}'", text));
  if (unquoted(value) == value && value.find('/') != std::string_view::npos)
    throw InputError(fmt::format("'{}' has a / too many; a name may have one between single quotes", text));
  term.value = unquoted(value);
  return term;
}

void add_terms(std::string_view text, EventText& event) {
  for (std::string_view piece : split_terms(text)) {
    const size_t equals = piece.find('=');
    const std::string_view value = equals == std::string_view::npos ? "" : trim(piece.substr(equals + 1));
    if (equal_ignoring_case(trim(piece.substr(0, equals)), "event") && is_event_name(value)) {
      event.named_event = checked_name(value);
      piece = value;
    }
    Term term = parse_term(piece);
    if (term.name != "name") {
      event.terms.push_back(std::move(term));
      continue;
    }
    if (trim(term.value.value_or("")).empty()) throw InputError("name= needs a name");
    if (!event.label.empty()) throw InputError("it has name= twice");
    event.label = *term.value;
  }
}

uint32_t parse_accesses(std::string_view letters) {
  const auto bit = [&](char letter, uint32_t access) {
    return letters.find(letter) == std::string_view::npos ? 0 : access;
  };
  const uint32_t accesses = bit('r', HW_BREAKPOINT_R) | bit('w', HW_BREAKPOINT_W) | bit('x', HW_BREAKPOINT_X);
  if (accesses > HW_BREAKPOINT_X)
    throw InputError("a breakpoint watches code (x) or data (r and w), not both");
  return accesses;
}

using Fields = std::span<const std::string_view>;

// Takes what follows mem:, and returns the fields that are left.
Fields take_breakpoint(Fields fields, EventText& event) {
  event.form = EventText::Form::breakpoint;
  const std::string_view place = fields.front();
  const size_t slash = place.find('/');
  Breakpoint& breakpoint = event.breakpoint;
  breakpoint.address = checked_number(place.substr(0, slash), "the breakpoint's address");
  if (slash != std::string_view::npos)
    breakpoint.bytes = checked_number(place.substr(slash + 1), "the breakpoint's length");
  const bool names_accesses = fields.size() > 1 && consists_of(fields[1], "rwx");
  breakpoint.accesses = parse_accesses(names_accesses ? fields[1] : "rw");
  return fields.subspan(names_accesses ? 2 : 1);
}

// Takes the second of two names or numbers, if there is one, and returns the fields that are left.
Fields take_tail(Fields fields, EventText& event) {
  if (fields.empty() || consists_of(fields.front(), kModifierLetters) ||
      fields.front().find('=') != std::string_view::npos) {
    return fields;
  }
  event.tail = checked_pattern(fields.front());
  event.form = parse_unsigned(event.head) ? EventText::Form::numeric : EventText::Form::pair;
  if (event.form == EventText::Form::numeric) checked_number(event.tail, "the config after the type");
  return fields.subspan(1);
}

// Takes one of libpfm's settings, such as c=1 or u=1, as a term. Returns the modifier if it is one.
std::string take_libpfm_setting(std::string_view field, EventText& event) {
  static const std::map<std::string, std::string> kTerms{
      {"c", "cmask"},     {"e", "edge"},     {"i", "inv"},          {"t", "any"},
      {"ldlat", "ldlat"}, {"intx", "in_tx"}, {"intxcp", "in_tx_cp"}};
  const size_t equals = field.find('=');
  const std::string name(field.substr(0, equals));
  const bool is_level = name == "u" || name == "k" || name == "h";
  if (!is_level && !kTerms.contains(name)) {
    throw InputError(fmt::format("'{}' is not a list of modifiers: use u, k, h, G, H or I{}", field,
                                 event.tail.empty() ? "" : ". Of libpfm's unit masks, an event takes one"));
  }
  const std::string_view value = equals == std::string_view::npos ? "1" : field.substr(equals + 1);
  const bool is_set = checked_number(value, fmt::format("the value of '{}'", field)) != 0;
  if (is_level) return is_set ? name : "";
  if (is_set) event.terms.push_back({kTerms.at(name), std::string(value)});
  return "";
}

// Takes what stands before the terms, and returns its modifiers.
std::string take_fields(std::string_view text, EventText& event) {
  if (const size_t prefix = text.find("::"); prefix != std::string_view::npos)
    throw InputError(fmt::format("leave out libpfm's prefix '{}'", text.substr(0, prefix + 2)));
  const size_t colon = text.find(':');
  event.head = checked_pattern(text.substr(0, colon));
  if (colon == std::string_view::npos) return "";

  const std::vector<std::string_view> fields = split(text.substr(colon + 1), ':');
  const bool is_breakpoint =
      event.head == "mem" && !fields.empty() && !consists_of(fields[0], kModifierLetters);
  std::string letters;
  bool turns_level_off = false;
  for (const std::string_view field : (is_breakpoint ? take_breakpoint : take_tail)(fields, event)) {
    const bool is_modifiers = consists_of(field, kModifierLetters);
    event.modifier_letters = is_modifiers ? field : "";
    letters += is_modifiers ? std::string(field) : take_libpfm_setting(field, event);
    turns_level_off |= field == "u=0" || field == "k=0" || field == "h=0";
  }
  if (turns_level_off && letters.find_first_of("ukh") == std::string::npos)
    throw InputError("name the levels that are to be counted, as in :u or :k");
  return letters;
}

// A breakpoint's length also follows a slash, but no term starts with a digit there.
size_t start_of_terms(std::string_view text) {
  const size_t slash = text.find('/');
  const bool is_length = text.starts_with("mem:") && slash != std::string_view::npos &&
                         text.find_first_of(kDigits, slash) == slash + 1;
  return is_length ? text.find('/', slash + 1) : slash;
}

}  // namespace

Modifiers parse_modifiers(std::string_view letters) {
  if (!consists_of(letters, kModifierLetters))
    throw InputError(fmt::format("'{}' is not a list of modifiers: use u, k, h, G, H or I", letters));
  // p, P, S, W and b change how perf samples or groups, and not what is counted.
  if (letters.find_first_of("De") != std::string_view::npos) {
    throw InputError("the modifiers D and e would take counters from other tools, and are not supported");
  }
  const auto has = [&](char letter) { return letters.find(letter) != std::string_view::npos; };
  return {.user = has('u'),
          .kernel = has('k'),
          .hypervisor = has('h'),
          .guest = has('G'),
          .host = has('H'),
          .not_idle = has('I'),
          .retire_latency = has('R')};
}

std::vector<Term> parse_terms(std::string_view text) {
  std::vector<Term> terms;
  for (const std::string_view term : split_terms(text)) terms.push_back(parse_term(term));
  return terms;
}

EventText parse_event(std::string_view text) {
  text = trim(text);
  EventText event;
  const size_t open = start_of_terms(text);
  std::string letters = take_fields(text.substr(0, open), event);
  if (open != std::string_view::npos) {
    const size_t close = text.rfind('/');
    if (close == open) throw InputError("the / after the terms is missing");
    add_terms(text.substr(open + 1, close - open - 1), event);
    if (event.form == EventText::Form::name) event.form = EventText::Form::terms;
    std::string_view last_letters = text.substr(close + 1);
    if (last_letters.starts_with(':')) last_letters.remove_prefix(1);
    event.modifier_letters = last_letters;
    letters += last_letters;
  }
  if (event.form == EventText::Form::name) check_no_wildcard(event.head);
  event.modifiers = parse_modifiers(letters);
  return event;
}

std::optional<EventText> try_parse_event(std::string_view text) {
  try {
    return parse_event(text);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string event_label(const std::string& text) {
  const std::string label = parse_event(text).label;
  return label.empty() ? text : label;
}

bool has_wildcard(std::string_view name) {
  return name.find_first_of(kWildcardSigns) != std::string_view::npos;
}

void check_no_wildcard(std::string_view name) {
  if (!has_wildcard(name)) return;
  throw InputError(fmt::format(
      "only tracepoints and PMUs take wildcards; `pmu-exporter list events '{}'` shows what matches", name));
}

std::optional<uint64_t> raw_config(std::string_view name) {
  if (!name.starts_with('r') || name.find_first_of(kDigits) == std::string_view::npos) return std::nullopt;
  name.remove_prefix(name.starts_with("r0x") ? 3 : 1);
  return parse_unsigned(fmt::format("0x{}", name));
}

bool ends_in_quotes(std::string_view text, bool starts_in_quotes) {
  bool in_quotes = starts_in_quotes;
  char previous = 0;
  for (const char letter : text) {
    if (letter == '\'') in_quotes = !in_quotes && previous == '=';
    if (letter != ' ') previous = letter;
  }
  return in_quotes;
}

std::string pointer_to_raw_event(std::string_view name) {
  if (!name.starts_with('r')) return "";
  const std::string spelling = fmt::format("r0x{}", name.substr(1));
  return raw_config(spelling) ? "; for the raw event of that code, write " + spelling : "";
}

}  // namespace pmu
