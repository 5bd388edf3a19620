#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>

#include "model/snapshot.h"
#include "plan/plan.h"
#include "sources/job.h"

namespace pmu {

// Measurements that run in the caller's thread, through the same pipeline as the sampler's.

// Counts the host for as long as `wait` blocks. If a group turns out never to run, it replans and calls
// `wait` again. With `paused`, no hardware counter is opened.
std::shared_ptr<const Snapshot> measure_host(const Job& job, const Machine& machine, bool paused,
                                             const std::function<void()>& wait);

// Counts a child that has been forked but has not called exec, and its descendants, from its exec on. `run`
// lets it go and returns when it has ended.
std::shared_ptr<const Snapshot> measure_command(Job job, const Machine& machine, bool paused, pid_t child,
                                                const std::function<void()>& run);

struct Preview {
  Plan plan;
  CgroupHealth cgroups;
};

// The plan that the sampler would run. Its groups count for a moment, to show what cannot be believed.
Preview preview(const Job& job, const Machine& machine, bool paused);

}  // namespace pmu
