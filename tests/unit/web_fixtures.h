#pragma once

#include <doctest/doctest.h>

#include <string>
#include <string_view>

#include "base/input_error.h"

namespace pmu::test {

// bcrypt at the lowest cost, of "secret" and of "other".
inline const std::string kSecretHash = "$2b$04$7AQ/4T/ojVMLyz1u5.rIaed2nsML7e5oBOWHS3KNJZw0q78wV4FPK";
inline const std::string kOtherHash = "$2b$04$bdsCGryfw8ItR/AcrrqAX.tMGAKQ1..coOvLZo4rGGGmA/x6p3kNW";

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Requires an InputError whose message holds `part`.
template <typename Action>
void check_refusal(const Action& action, const std::string& part) {
  std::string message = "it was accepted";
  try {
    action();
  } catch (const InputError& error) {
    message = error.what();
  }
  CHECK_MESSAGE(contains(message, part), "expected '", part, "', but: ", message);
}

}  // namespace pmu::test
