#pragma once

#include <compare>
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

// Stands in for an errno value: the event opens, but never runs even alone.
inline constexpr int kNeverRuns = -1;
// Another: the event opens, but its box has the registers of another box.
inline constexpr int kBoxesMixedUp = -2;

// What it means when the kernel refuses to count with this errno value.
Reason reason_of_error(int error);
// Whether a later try may work: another tool can let go, and memory or a permission can be given.
bool may_pass(int error);

struct Unavailable {
  Reason reason = Reason::none;
  std::string detail;  // The cause and, where there is one, the fix.

  auto operator<=>(const Unavailable&) const = default;
};

// Such as "no_pmu: load its driver".
std::string to_string(const Unavailable& cause);

}  // namespace pmu
