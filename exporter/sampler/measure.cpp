#include "sampler/measure.h"

#include "sampler/session.h"

namespace pmu {

std::shared_ptr<const Snapshot> measure_host(const Job& job, const Machine& machine, bool paused,
                                             const std::function<void()>& wait) {
  constexpr int kMostWindows = 3;
  Session session(job, machine, {.paused = paused});
  for (int window = 1;; ++window) {
    wait();
    Snapshot snapshot = session.end_window();
    if (!session.is_starving() || window == kMostWindows)
      return std::make_shared<const Snapshot>(std::move(snapshot));
    session.adapt();
  }
}

std::shared_ptr<const Snapshot> measure_command(const Job& job, const Machine& machine, pid_t child,
                                                const std::function<void()>& run) {
  Session session(job, machine, {.command = child});
  run();
  return std::make_shared<const Snapshot>(session.end_window());
}

Preview preview(const Job& job, const Machine& machine, bool paused) {
  const Session session(job, machine, {.paused = paused, .with_savings = true});
  Preview result{.plan = session.plan()};
  const CgroupWatch::Status* cgroups = session.cgroup_status();
  if (cgroups == nullptr) return result;
  result.cgroups = {cgroups->mode, cgroups->mode_reason, cgroups->mode_detail, cgroups->watched,
                    cgroups->over_limit};
  for (PlannedMetric& planned : result.plan.metrics) {
    if (planned.metric.subject.has_named_rows() && !planned.metric.unavailable)
      planned.metric.unavailable = cgroups->failure;
  }
  return result;
}

}  // namespace pmu
