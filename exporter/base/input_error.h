#pragma once

#include <stdexcept>

namespace pmu {

// A mistake in flags, settings or another file that the user gave. The message names the cause; the exit
// status is 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace pmu
