#include "sampler/measure.h"

#include "sampler/pipeline.h"
#include "sources/subjects.h"

namespace pmu {

std::shared_ptr<const Snapshot> measure_host(const Job& job, const Machine& machine, bool paused,
                                             const std::function<void()>& wait) {
  constexpr int kMostWindows = 3;
  const Kernel kernel = real_kernel(job.roots);
  Negotiator negotiator(kernel);
  for (int window = 1;; ++window) {
    Pipeline pipeline(kernel, negotiator);
    pipeline.replan(job, machine, {.paused = paused});
    wait();
    Findings findings;
    auto snapshot = std::make_shared<const Snapshot>(pipeline.read(WindowKind::whole, findings));
    if (!findings.starving || window == kMostWindows) return snapshot;
  }
}

std::shared_ptr<const Snapshot> measure_command(Job job, const Machine& machine, bool paused, pid_t child,
                                                const std::function<void()>& run) {
  job.selection.subject = kTasks;
  job.selection.other_subjects.clear();
  job.task = child;
  return measure_host(job, machine, paused, run);
}

Preview preview(const Job& job, const Machine& machine, bool paused) {
  const Kernel kernel = real_kernel(job.roots);
  Negotiator negotiator(kernel);
  Pipeline pipeline(kernel, negotiator);
  pipeline.replan(job, machine, {.paused = paused, .with_savings = true});
  Preview result{.plan = pipeline.plan(), .cgroups = pipeline.health().cgroups.value_or(CgroupHealth{})};
  for (PlannedMetric& planned : result.plan.metrics) {
    if (planned.metric.subject == kCgroups && !planned.metric.unavailable)
      planned.metric.unavailable = result.cgroups.failure;
  }
  return result;
}

}  // namespace pmu
