#include "host/fingerprint.h"

#include <fcntl.h>

#include <array>

#include "base/files.h"
#include "base/text.h"

namespace pmu {
namespace {

constexpr const char* kWatchdogFile = "/sys/kernel/nmi_watchdog";

Descriptor open_to_reread(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

// Reads a one-number file again, and says whether it holds what it did.
bool still_holds(const Descriptor& file, std::string& content) {
  std::array<char, 32> buffer;
  const ssize_t size = file ? pread(file.get(), buffer.data(), buffer.size(), 0) : 0;
  if (size < 0) return false;
  const std::string_view latest(buffer.data(), size);
  if (latest == content) return true;
  content = latest;
  return false;
}

}  // namespace

bool read_nmi_watchdog(const Roots& roots) {
  return read_value(roots.procfs + kWatchdogFile) == "1";
}

std::string read_host_fingerprint(const Roots& roots) {
  std::vector<std::string> parts = list_folder(roots.sysfs + "/bus/event_source/devices");
  parts.push_back(read_value(roots.sysfs + "/devices/system/cpu/online"));
  parts.emplace_back(read_nmi_watchdog(roots) ? "watchdog" : "");
  return join(parts, " ");
}

FingerprintCache::FingerprintCache(Roots roots)
    : roots_(std::move(roots)),
      device_events_file_(open_to_reread(roots_.sysfs + "/kernel/uevent_seqnum")),
      watchdog_file_(open_to_reread(roots_.procfs + kWatchdogFile)) {}

// The kernel numbers its uevents, whether or not anyone listens, and sends one for each PMU that comes or
// goes and for each CPU that goes online or offline.
const std::string& FingerprintCache::current() {
  const bool same_devices = device_events_file_ && still_holds(device_events_file_, device_events_);
  const bool same_watchdog = still_holds(watchdog_file_, watchdog_);
  if (!same_devices || !same_watchdog) fingerprint_ = read_host_fingerprint(roots_);
  return fingerprint_;
}

}  // namespace pmu
