#include "model/clock.h"

#include <ctime>

namespace pmu {

Duration boot_clock_now() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

Moment read_clocks() {
  return {.steady = std::chrono::steady_clock::now().time_since_epoch(),
          .since_boot = boot_clock_now(),
          .wall = std::chrono::system_clock::now().time_since_epoch()};
}

}  // namespace pmu
