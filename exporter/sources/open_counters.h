#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "counters/cgroup_counters.h"
#include "counters/perf_event.h"
#include "model/readings.h"
#include "plan/plan.h"
#include "sources/inspector.h"

namespace pmu {

struct OpenFailure {
  TargetRef where;
  size_t group = 0;
  int error = 0;
};

// Every group of a plan, open on every target.
class OpenCounters {
 public:
  // The plan must outlive it. `command` is the process that a command's plan counts.
  OpenCounters(const Plan& plan, pid_t command);

  // The first group of each set that was refused, unless its CPU has just gone offline.
  const std::vector<OpenFailure>& failures() const { return failures_; }
  size_t descriptors() const { return descriptors_; }
  size_t groups() const;

  // One system call for each group. Fills one table for each set, whose row sizes are set.
  void read(std::vector<ReadingTable>& tables);

  // All of the target's groups, since the kernel rotates them in the order of their opening.
  void reopen(const TargetRef& where);

  SharedGroups share_with_cgroups() const;

  // Gives up the groups of the kernel's own counts, which hold no hardware counter.
  std::vector<std::vector<OpenGroup>> release_software_groups();

 private:
  std::optional<OpenFailure> open(const TargetRef& where);

  const Plan& plan_;
  pid_t command_;
  std::vector<std::vector<std::vector<OpenGroup>>> open_;  // By set, target and group.
  std::vector<OpenFailure> failures_;
  size_t descriptors_ = 0;
};

}  // namespace pmu
