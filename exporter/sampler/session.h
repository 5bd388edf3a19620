#pragma once

#include <sys/types.h>

#include <chrono>
#include <memory>
#include <optional>

#include "evaluate/evaluator.h"
#include "host/fingerprint.h"
#include "plan/planner.h"
#include "sources/cgroup_watch.h"
#include "sources/inspector.h"
#include "sources/job.h"
#include "sources/negotiator.h"
#include "sources/open_counters.h"

namespace pmu {

// The pipeline that all commands share: plans, opens counters, and turns windows into snapshots. It has no
// thread and does not keep time.
class Session {
 public:
  struct Options {
    bool paused = false;
    pid_t command = -1;  // Count this process in place of the host.
    bool with_savings = false;
  };

  // Opens the counters and begins the first window.
  Session(Job job, Machine machine, const Options& options);

  // Ends the window and begins the next.
  Snapshot end_window();

  // After a window: replans if the machine has changed or a group starves, and says whether it did.
  // Otherwise reopens what broke.
  bool adapt();
  bool needs_new_plan() const { return changed_machine_ || is_starving(); }
  bool is_starving() const { return findings_.starving.has_value(); }

  // These three replan. What the running window has counted still goes into the totals.
  void change_job(Job job, Machine machine);
  void set_paused(bool paused);
  void retry_refusals();

  bool has_refusals_to_retry() const;
  bool paused() const { return options_.paused; }
  const Job& job() const { return job_; }
  const Plan& plan() const { return plan_; }
  // Null if cgroups are off.
  const CgroupWatch::Status* cgroup_status() const { return cgroups_ ? &cgroups_->status() : nullptr; }

 private:
  void replan();
  bool open_plan(PlanOptions& options, bool is_last_try);
  void watch_cgroups();
  void begin_window();
  CpuList notice_host_change();
  void read_cgroups();
  void withhold_incomplete_sums(Snapshot& snapshot) const;
  void note_health(Snapshot& snapshot);

  Job job_;
  Machine machine_;
  Options options_;
  Negotiator negotiator_;
  Totals totals_;
  SamplerHealth health_;
  bool ran_out_of_descriptors_ = false;

  // Each of these refers to those before it.
  Plan plan_;
  std::optional<OpenCounters> counters_;
  std::optional<CgroupWatch> cgroups_;
  std::optional<Inspector> inspector_;
  std::optional<Evaluator> evaluator_;

  Readings readings_;
  std::chrono::steady_clock::time_point window_start_;
  std::chrono::nanoseconds window_start_since_boot_{0};
  Findings findings_;
  std::optional<FingerprintCache> fingerprint_;
  std::optional<Machine> changed_machine_;
};

}  // namespace pmu
