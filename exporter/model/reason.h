#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pmu {

// Why a value is absent. The names are the values of the `reason` label.
enum class Reason : uint8_t {
  none,  // The value is there.
  not_on_this_cpu,
  no_pmu,
  no_event,
  permission,
  not_scheduled,
  undefined,
  unreliable,
  excluded,
  host_only,
  limit,
  paused,
};

std::string_view to_string(Reason reason);

// What a reason means and what to do about it, for values that have no detail of their own.
std::string_view describe(Reason reason);

struct Unavailable {
  Reason reason = Reason::none;
  std::string detail;  // The cause and, where there is one, the fix.
};

}  // namespace pmu
