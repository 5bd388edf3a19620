#pragma once

#include <chrono>
#include <cstdint>

namespace pmu {

// Reports to systemd. Without NOTIFY_SOCKET it does nothing.
class ServiceManager {
 public:
  ServiceManager();

  // Also sets the watchdog's period, which must outlast a window.
  void ready(std::chrono::nanoseconds interval) const;
  void reloading() const;
  void stopping() const;
  // May be called from any thread.
  void feed_watchdog() const;

 private:
  uint64_t unit_watchdog_microseconds_ = 0;  // The unit's WatchdogSec; 0 if it has none.
};

}  // namespace pmu
