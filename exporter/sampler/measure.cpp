#include "sampler/measure.h"

#include <algorithm>
#include <thread>

#include "sampler/pipeline.h"
#include "sources/subjects.h"

namespace pmu {
namespace {

// Long enough for each group of a usual selection to have a turn.
Duration time_for_a_look(const Plan& plan) {
  constexpr std::chrono::milliseconds kLongestLook(20);
  std::chrono::milliseconds longest(0);
  for (const CounterSet& set : plan.sets) {
    if (set.role == PmuRole::software) continue;
    longest = std::max(
        longest, std::chrono::milliseconds(set.rotates ? set.groups.size() * set.rotation_interval_ms : 1));
  }
  return std::min(longest, kLongestLook);
}

// Counts for a moment, and gives the metrics that cannot be believed their reason. Says whether there are
// any.
bool find_incredible(Pipeline& pipeline, Duration time, Plan& plan) {
  std::this_thread::sleep_for(time);
  Findings ignored;
  const Snapshot snapshot = pipeline.read(WindowKind::early, ignored);
  const auto is_incredible = [](const Value& value) {
    return value.reason == Reason::unreliable && value.objection != 0;
  };
  bool found = false;
  for (size_t index = 0; index < plan.metrics.size(); ++index) {
    const Metric& metric = snapshot.table->metrics[index];
    const std::span<const Value> values = values_of(snapshot, metric);
    plan.metrics[index].metric.unavailable = metric.unavailable;
    if (values.empty() || !std::ranges::all_of(values, is_incredible)) continue;
    plan.metrics[index].metric.unavailable = why_absent(snapshot, values.front());
    found = true;
  }
  return found;
}

}  // namespace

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
  // A rare event can miss a short look, so what that finds is confirmed by a longer one.
  if (find_incredible(pipeline, time_for_a_look(result.plan), result.plan))
    find_incredible(pipeline, std::chrono::milliseconds(400), result.plan);
  return result;
}

}  // namespace pmu
