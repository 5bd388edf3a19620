#include "bind/event_syntax.h"

#include "base/input_error.h"
#include "base/text.h"
#include "bind/event_list.h"
#include "target.h"

namespace pmu {
namespace {

// Names become parts of paths in sysfs and tracefs.
void check_name(std::string_view name) {
  require(!name.empty() && !name.starts_with('.'), "a name is not empty and does not start with a dot");
  require(name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos, "a name has no / or NUL");
}

void check_terms(const std::vector<Term>& terms) {
  for (const Term& term : terms) {
    check_name(term.name);
    require(term.name == to_lower(term.name), "a term's name is in lower case");
  }
}

void check_event(const EventText& event) {
  check_name(event.head);
  check_terms(event.terms);
  if (event.form == EventText::Form::pair) check_name(event.tail);
  if (event.form == EventText::Form::numeric)
    require(parse_unsigned(event.head) && parse_unsigned(event.tail), "a type and its config are numbers");
}

// What is an event alone is the same event in a group, but for the group's modifiers.
void check_in_group(std::string_view text, const EventText& alone) {
  std::vector<std::string> members;
  try {
    members = split_event_list("{" + std::string(text) + ",cycles}:I");
  } catch (const InputError&) {
    require(text.find_first_of("{}") != std::string_view::npos, "only braces upset a group");
    return;
  }
  require(members.size() == 2 && members.back() == "cycles:I", "an event is one member");
  const std::optional<EventText> parsed = try_parse_event(members.front());
  require(parsed.has_value(), "a member is an event");
  const EventText& member = parsed.value();
  require(member.head == alone.head && member.tail == alone.tail && member.terms.size() == alone.terms.size(),
          "a member keeps its meaning");
  require(member.modifiers.not_idle && member.modifiers.user == alone.modifiers.user, "modifiers add up");
}

}  // namespace

void fuzz(std::string_view text) {
  try {
    // No event can start with a comma, which a list of terms ignores.
    if (text.starts_with(',')) {
      check_terms(parse_terms(text));
    } else {
      for (const std::string& entry : split_event_list(text)) {
        const EventText event = parse_event(entry);
        check_event(event);
        check_in_group(entry, event);
      }
    }
  } catch (const InputError& error) {
    require(*error.what() != '\0', "a refusal has a message");
  }
}

}  // namespace pmu
