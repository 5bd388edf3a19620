#pragma once

#include <map>
#include <memory>

#include "sources/source.h"

namespace pmu {

// Tells what the CPUs did without using their PMU: from the kernel's idle times, and from x86's count of
// actual cycles. That has a cost, so it watches only the first window and those after one that needed it.
class CpuWitnesses {
 public:
  // The setup must outlive it.
  explicit CpuWitnesses(const SourceSetup& setup) : setup_(setup) {}

  void begin_first_window(Duration now);
  // Empty unless the tables show that others have taken the PMU.
  std::map<int, CpuWitness> testify(Duration now);
  void begin_window(Duration now);

 private:
  struct Cycles {
    std::unique_ptr<OpenGroup> group;
    GroupReading times;
    uint64_t count = 0;
  };

  bool is_needed() const;
  void open_cycle_counts();

  const SourceSetup& setup_;
  bool was_needed_ = false;
  Duration since_{0};
  std::map<int, double> idle_seconds_;
  std::map<int, Cycles> cycles_;
};

// Sets a command's counted work beside what the kernel has accounted to it.
class TaskWitnesses {
 public:
  // Before the command's exec. The kernel must outlive it.
  TaskWitnesses(const Kernel& kernel, pid_t task);

  // Once, after the command has been waited for.
  std::optional<TaskWitness> testify();

 private:
  const Kernel& kernel_;
  std::unique_ptr<OpenGroup> page_faults_;
  ChildrenUsage before_;
};

}  // namespace pmu
