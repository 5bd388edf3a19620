#include "process/service_manager.h"

#include <fmt/core.h>
#include <systemd/sd-daemon.h>

#include <algorithm>

namespace pmu {
namespace {

uint64_t to_microseconds(std::chrono::nanoseconds time) {
  return std::chrono::floor<std::chrono::microseconds>(time).count();
}

}  // namespace

ServiceManager::ServiceManager() {
  if (sd_watchdog_enabled(0, &unit_watchdog_microseconds_) <= 0) unit_watchdog_microseconds_ = 0;
}

void ServiceManager::ready(std::chrono::nanoseconds interval) const {
  // Three windows, after which the values count as stale, and time to replan on a large, busy machine.
  const uint64_t period = to_microseconds(3 * interval + std::chrono::seconds(10));
  std::string message = "READY=1";
  if (unit_watchdog_microseconds_ > 0) {
    message += fmt::format("\nWATCHDOG_USEC={}", std::max(period, unit_watchdog_microseconds_));
  }
  sd_notify(0, message.c_str());
}

void ServiceManager::reloading() const {
  const uint64_t now = to_microseconds(std::chrono::steady_clock::now().time_since_epoch());
  sd_notify(0, fmt::format("RELOADING=1\nMONOTONIC_USEC={}", now).c_str());
}

void ServiceManager::stopping() const {
  sd_notify(0, "STOPPING=1");
}

void ServiceManager::feed_watchdog() const {
  if (unit_watchdog_microseconds_ > 0) sd_notify(0, "WATCHDOG=1");
}

}  // namespace pmu
