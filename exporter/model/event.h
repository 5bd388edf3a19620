#pragma once

#include <array>
#include <compare>
#include <cstdint>

namespace pmu {

// What a counter counts: the members of perf_event_attr that tell two events apart.
struct EventCode {
  uint32_t type = 0;
  // config, config1, config2 and config3. A breakpoint has bp_type, bp_addr and bp_len in them.
  std::array<uint64_t, 4> config{};
  bool exclude_user = false;
  bool exclude_kernel = false;
  bool exclude_hypervisor = false;
  bool exclude_guest = false;
  bool exclude_host = false;
  bool exclude_idle = false;

  auto operator<=>(const EventCode&) const = default;
};

}  // namespace pmu
