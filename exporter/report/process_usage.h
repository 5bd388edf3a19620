#pragma once

#include <optional>

#include "base/descriptor.h"

namespace pmu {

// The figures of the process_* series. What the kernel does not tell is absent.
struct ProcessUsage {
  std::optional<double> cpu_seconds;
  std::optional<double> resident_bytes;
  std::optional<double> virtual_bytes;
  std::optional<double> open_descriptors;
  std::optional<double> descriptor_limit;
  std::optional<double> start_timestamp_seconds;
};

// Reads this process's usage in four system calls. It looks in /proc whatever --path.procfs says: that tree
// describes the host, and may belong to another PID namespace.
class ProcessMeter {
 public:
  ProcessMeter();

  ProcessUsage read() const;

 private:
  Descriptor memory_file_;
  Descriptor descriptor_folder_;
  std::optional<double> start_timestamp_seconds_;
};

}  // namespace pmu
