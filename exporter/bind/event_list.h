#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pmu {

// Follows a list of events from comma to comma, to tell the commas within an event from those between two.
class CommaTracker {
 public:
  // Takes the text up to the next comma.
  void pass(std::string_view piece);

  bool is_within_event() const { return among_terms_; }
  bool is_in_quotes() const { return in_quotes_; }

 private:
  bool among_terms_ = false;
  bool in_quotes_ = false;
};

// The entries of a comma list in perf's -e syntax. A group in braces gives its members, each with the group's
// modifiers. Throws an InputError for a malformed group.
std::vector<std::string> split_event_list(std::string_view text);

}  // namespace pmu
