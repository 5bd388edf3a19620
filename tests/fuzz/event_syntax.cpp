#include "bind/event_syntax.h"

#include "base/input_error.h"
#include "base/text.h"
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
  require((event.form == EventText::Form::terms) == !event.terms.empty(), "terms go with their form");
  if (event.form == EventText::Form::tracepoint) check_name(event.tracepoint);
}

}  // namespace

void fuzz(std::string_view text) {
  try {
    // No event can start with a comma, which a list of terms ignores.
    if (text.starts_with(',')) {
      check_terms(parse_terms(text));
    } else {
      check_event(parse_event(text));
    }
  } catch (const InputError& error) {
    require(*error.what() != '\0', "a refusal has a message");
  }
}

}  // namespace pmu
