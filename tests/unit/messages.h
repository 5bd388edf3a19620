#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <string>

#include "base/input_error.h"

namespace pmu::test {

// The message of the InputError that `action` throws; empty if it throws none.
inline std::string input_error_of(const std::function<void()>& action) {
  try {
    action();
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
}

// Equal to any text that has this part, so that a failed check shows both.
struct Containing {
  explicit Containing(std::string wanted) : part(std::move(wanted)) {}

  std::string part;

  friend bool operator==(const std::string& text, const Containing& wanted) {
    return text.find(wanted.part) != std::string::npos;
  }
  friend doctest::String toString(const Containing& wanted) { return ("..." + wanted.part + "...").c_str(); }
};

}  // namespace pmu::test
