#pragma once

#include <chrono>

namespace pmu {

using Duration = std::chrono::nanoseconds;

// One instant on the three clocks.
struct Moment {
  Duration steady{0};      // Stands still during a suspend, as the counters' own times do.
  Duration since_boot{0};  // Goes on.
  Duration wall{0};        // May be stepped, so it only labels a window.
};

Moment read_clocks();
Duration boot_clock_now();

inline double to_seconds(Duration time) {
  return std::chrono::duration<double>(time).count();
}

}  // namespace pmu
