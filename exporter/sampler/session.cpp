#include "sampler/session.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cerrno>

#include "sources/subjects.h"

namespace pmu {

using std::chrono::duration;
using std::chrono::steady_clock;

Session::Session(Job job, Machine machine, const Options& options)
    : job_(std::move(job)), machine_(std::move(machine)), options_(options), negotiator_(try_group) {
  if (options.command >= 0) job_.selection.subject = kTasks;
  replan();
}

void Session::replan() {
  // The last close of a tracepoint takes tens of milliseconds, so the old ones stay until the new are open.
  std::vector<std::vector<OpenGroup>> lingering;
  cgroups_.reset();
  if (counters_ && counters_->descriptors() < job_.descriptor_budget / 4)
    lingering = counters_->release_software_groups();
  evaluator_.reset();
  inspector_.reset();
  fingerprint_.emplace(job_.roots);

  PlanOptions options{.paused = options_.paused,
                      .descriptor_budget = job_.descriptor_budget,
                      .with_savings = options_.with_savings};
  // Each round learns something new, so this ends after a few. The bound is for a kernel that changes its
  // mind.
  constexpr int kMostRounds = 100;
  ran_out_of_descriptors_ = false;
  for (int round = 1; !open_plan(options, round == kMostRounds); ++round) {
    if (ran_out_of_descriptors_) lingering.clear();
  }
  lingering.clear();

  readings_.targets.clear();
  for (const CounterSet& set : plan_.sets) readings_.targets.push_back(make_reading_table(set));
  readings_.workloads = readings_.targets;
  inspector_.emplace(plan_);
  evaluator_.emplace(plan_, totals_);
  findings_ = {};
  ++health_.plans;
  watch_cgroups();
  // The groups that opened first had the PMU to themselves for a while.
  if (options_.command < 0) counters_->read(readings_.targets);
  begin_window();
}

// Returns false if it learnt something that calls for another plan.
bool Session::open_plan(PlanOptions& options, bool is_last_try) {
  counters_.reset();
  plan_ = make_plan(job_.selection, machine_, negotiator_.facts(), options);
  spdlog::debug("trying a plan with {} counters", plan_.descriptors());
  if (!is_last_try && negotiator_.review(plan_)) return false;
  counters_.emplace(plan_, options_.command);
  const std::vector<OpenFailure> failures = counters_->failures();
  if (failures.empty() || is_last_try) return true;

  const size_t opened = counters_->descriptors();
  counters_.reset();
  bool learnt = false;
  for (const OpenFailure& failure : failures) {
    if (failure.error == EMFILE || failure.error == ENFILE) {
      // The first time, lingering groups may be to blame.
      if (std::exchange(ran_out_of_descriptors_, true)) options.descriptor_budget = opened - opened / 8;
      return false;
    }
    const CounterSet& set = plan_.sets[failure.where.set];
    learnt |= negotiator_.review_group(set, set.groups[failure.group], set.targets[failure.where.target]);
  }
  if (!learnt) counters_.emplace(plan_, options_.command);
  return !learnt;
}

void Session::watch_cgroups() {
  if (!job_.cgroups || options_.command >= 0) return;
  const size_t left = job_.descriptor_budget - std::min(job_.descriptor_budget, counters_->descriptors());
  cgroups_.emplace(*job_.cgroups, counters_->share_with_cgroups(), machine_.host.access, left);
}

void Session::begin_window() {
  window_start_ = steady_clock::now();
  window_start_since_boot_ = boot_clock_now();
}

Snapshot Session::end_window() {
  const steady_clock::time_point start = window_start_;
  const std::chrono::nanoseconds start_since_boot = window_start_since_boot_;
  begin_window();
  const auto wall_clock = std::chrono::system_clock::now();
  readings_.window_seconds = duration<double>(window_start_ - start).count();
  counters_->read(readings_.targets);

  if (options_.command < 0) {
    CpuList gone = notice_host_change();
    // A suspend takes CPUs offline and back, and the firmware may leave counters in any state.
    const auto suspended = (window_start_since_boot_ - start_since_boot) - (window_start_ - start);
    if (suspended > std::chrono::seconds(1)) {
      for (ReadingTable& table : readings_.targets) table.reset(table.rows());
    }
    findings_ = inspector_->inspect(readings_.targets, std::move(gone));
  }
  if (cgroups_) read_cgroups();

  Snapshot snapshot = evaluator_->evaluate(readings_);
  withhold_incomplete_sums(snapshot);
  snapshot.end_timestamp_seconds = duration<double>(wall_clock.time_since_epoch()).count();
  snapshot.ended_at = window_start_since_boot_;
  snapshot.interval = job_.selection.interval;
  note_health(snapshot);
  return snapshot;
}

// Returns the CPUs that have gone offline.
CpuList Session::notice_host_change() {
  CpuList gone;
  if (fingerprint_->current() == machine_.host.fingerprint) return gone;
  changed_machine_ = read_machine(job_);
  for (const Cpu& cpu : machine_.host.topology.cpus) {
    if (changed_machine_->host.topology.find(cpu.number) == nullptr) gone.push_back(cpu.number);
  }
  return gone;
}

void Session::read_cgroups() {
  Workloads workloads{.labels = cgroups_->end_window(readings_.workloads)};
  const CgroupWatch::Status& status = cgroups_->status();
  workloads.failure = status.failure;
  workloads.mode = status.mode;
  workloads.mode_reason = status.mode_reason;
  evaluator_->set_workloads(workloads);
  // A cgroup's sum has a part from every CPU.
  for (const TargetRef& broken : findings_.broken) {
    for (GroupReading& group : readings_.workloads[broken.set].groups) group.valid = false;
  }
}

// A CPU that came online during the window was not counted, so a sum that it belongs in would be too low.
void Session::withhold_incomplete_sums(Snapshot& snapshot) const {
  if (!changed_machine_) return;
  const bool has_new_cpu = std::ranges::any_of(changed_machine_->host.topology.cpus, [&](const Cpu& cpu) {
    return machine_.host.topology.find(cpu.number) == nullptr &&
           !contains(job_.selection.exclude_cpus, cpu.number);
  });
  for (size_t index = 0; has_new_cpu && index < plan_.metrics.size(); ++index) {
    const Metric& metric = snapshot.table->metrics[index];
    if (plan_.metrics[index].scope == Scope::cpu || metric.kind != SeriesKind::gauge) continue;
    std::fill_n(snapshot.values.begin() + static_cast<ptrdiff_t>(metric.first_value), metric.places->size(),
                Value{.reason = Reason::unreliable});
  }
}

void Session::note_health(Snapshot& snapshot) {
  ++health_.windows;
  SamplerHealth& health = snapshot.health = health_;
  health.paused = options_.paused;
  health.rotating = std::ranges::any_of(plan_.sets, &CounterSet::rotates);
  health.open_counters = counters_->descriptors();
  health.counter_groups = counters_->groups();
  if (!cgroups_) return;
  const CgroupWatch::Status& status = cgroups_->status();
  health.open_counters += status.descriptors;
  health.cgroups = {status.mode,    status.mode_reason, status.mode_detail,
                    status.watched, status.over_limit,  status.bpf_map_bytes};
}

bool Session::adapt() {
  if (changed_machine_) {
    machine_ = *std::exchange(changed_machine_, std::nullopt);
    negotiator_.forget();
    replan();
    return true;
  }
  if (const std::optional<TargetRef> starving = findings_.starving) {
    const CounterSet& set = plan_.sets[starving->set];
    negotiator_.note_starving(set, set.targets[starving->target]);
    replan();
    return true;
  }
  if (findings_.broken.empty()) return false;
  const bool touches_cgroups = std::ranges::any_of(findings_.broken, [&](const TargetRef& broken) {
    return std::ranges::any_of(plan_.sets[broken.set].events,
                               [](const PlannedEvent& event) { return event.needed_by.contains(kCgroups); });
  });
  if (touches_cgroups) cgroups_.reset();
  for (const TargetRef& broken : findings_.broken) {
    counters_->reopen(broken);
    health_.reopened_groups += plan_.sets[broken.set].groups.size();
  }
  findings_ = {};
  if (touches_cgroups) {
    watch_cgroups();
    // The cgroups' window starts now. The host's counters keep their own time.
    begin_window();
  }
  return false;
}

void Session::change_job(Job job, Machine machine) {
  end_window();
  job_ = std::move(job);
  changed_machine_ = std::move(machine);
  adapt();
}

void Session::set_paused(bool paused) {
  options_.paused = paused;
  retry_refusals();
}

void Session::retry_refusals() {
  end_window();
  // The paranoid level, too, may have changed.
  machine_.host.access = read_access(job_.roots);
  if (!changed_machine_) changed_machine_ = machine_;
  adapt();
}

bool Session::has_refusals_to_retry() const {
  return negotiator_.has_passing_facts() || ran_out_of_descriptors_;
}

}  // namespace pmu
