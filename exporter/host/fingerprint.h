#pragma once

#include <string>

#include "base/descriptor.h"
#include "host/roots.h"

namespace pmu {

bool read_nmi_watchdog(const Roots& roots);

// Text that changes when CPUs, PMUs or the watchdog come and go.
std::string read_host_fingerprint(const Roots& roots);

// The same for asking in every window: two system calls, whatever the size of the machine.
class FingerprintCache {
 public:
  explicit FingerprintCache(Roots roots);

  const std::string& current();

 private:
  Roots roots_;
  Descriptor device_events_file_;
  Descriptor watchdog_file_;
  std::string device_events_;  // What these two files held before the fingerprint was read.
  std::string watchdog_;
  std::string fingerprint_;
};

}  // namespace pmu
