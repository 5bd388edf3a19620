#include "process/service_manager.h"

#include <fmt/core.h>
#include <systemd/sd-daemon.h>

#include <algorithm>
#include <utility>

namespace pmu {
namespace {

uint64_t to_microseconds(std::chrono::nanoseconds time) {
  return std::chrono::floor<std::chrono::microseconds>(time).count();
}

}  // namespace

ServiceManager::ServiceManager() {
  if (sd_watchdog_enabled(0, &unit_watchdog_microseconds_) <= 0) unit_watchdog_microseconds_ = 0;
}

std::string ServiceManager::period_line() const {
  if (unit_watchdog_microseconds_ == 0) return "";
  // Three windows, after which the values count as stale, and time to replan on a large, busy machine.
  const uint64_t period = to_microseconds(std::max(3 * interval_, least_wait_) + std::chrono::seconds(10));
  return fmt::format("\nWATCHDOG_USEC={}", std::max(period, unit_watchdog_microseconds_));
}

void ServiceManager::ready(std::chrono::nanoseconds interval) {
  const std::scoped_lock lock(mutex_);
  interval_ = interval;
  sd_notify(0, ("READY=1" + period_line()).c_str());
}

void ServiceManager::reloading() const {
  const uint64_t now = to_microseconds(std::chrono::steady_clock::now().time_since_epoch());
  sd_notify(0, fmt::format("RELOADING=1\nMONOTONIC_USEC={}", now).c_str());
}

void ServiceManager::stopping() const {
  sd_notify(0, "STOPPING=1");
}

void ServiceManager::feed_watchdog(std::chrono::nanoseconds least_wait) {
  if (unit_watchdog_microseconds_ == 0) return;
  const std::scoped_lock lock(mutex_);
  const bool period_changes = std::exchange(least_wait_, least_wait) != least_wait;
  sd_notify(0, ("WATCHDOG=1" + (period_changes ? period_line() : "")).c_str());
}

}  // namespace pmu
