#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pmu {

// An event that the kernel's ABI defines for every machine.
struct GenericEvent {
  std::string name;
  uint32_t type = 0;
  uint64_t config = 0;
  // Its other names. A core PMU that lists one of them, or `name`, in sysfs gives its own encoding.
  std::vector<std::string> aliases;
  std::string description;
};

const std::vector<GenericEvent>& generic_events();

// By name, alias or any of perf's spellings of a cache event, in any letter case.
const GenericEvent* find_generic_event(std::string_view name);
const GenericEvent* find_generic_event(uint64_t type, uint64_t config);

}  // namespace pmu
