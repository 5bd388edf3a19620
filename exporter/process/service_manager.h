#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>

namespace pmu {

// Reports to systemd. Without NOTIFY_SOCKET it does nothing.
class ServiceManager {
 public:
  ServiceManager();

  // Also sets the watchdog's period, which must outlast a window.
  void ready(std::chrono::nanoseconds interval);
  void reloading() const;
  void stopping() const;
  // May be called from any thread. Where the windows are not those that `ready` was told of, `least_wait` is
  // how long the next call may take; else it is 0.
  void feed_watchdog(std::chrono::nanoseconds least_wait);

 private:
  std::string period_line() const;

  uint64_t unit_watchdog_microseconds_ = 0;  // The unit's WatchdogSec; 0 if it has none.
  std::mutex mutex_;                         // Also keeps the periods in order on their way.
  std::chrono::nanoseconds interval_{0};
  std::chrono::nanoseconds least_wait_{0};
};

}  // namespace pmu
