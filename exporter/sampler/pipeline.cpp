#include "sampler/pipeline.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cerrno>

namespace pmu {
namespace {

template <typename Item>
std::vector<Item> without(std::vector<Item> items, const std::vector<Item>& others) {
  std::erase_if(items, [&](const Item& item) { return std::ranges::count(others, item) > 0; });
  return items;
}

// While it lives our groups on one target stand still, or they would keep a trial's from its turn.
class Yielding {
 public:
  Yielding(OpenSets sets, Target target) : sets_(std::move(sets)), target_(std::move(target)) {
    enable(false);
  }
  Yielding(const Yielding&) = delete;
  Yielding& operator=(const Yielding&) = delete;
  ~Yielding() { enable(true); }

 private:
  void enable(bool enabled) {
    for (const std::shared_ptr<OpenSet>& set : sets_) set->set_enabled(target_, enabled);
  }

  OpenSets sets_;
  Target target_;
};

}  // namespace

bool Pipeline::replan(const Job& job, const Machine& machine, PlanOptions options) {
  auto next = std::make_unique<Run>(Run{.job = job, .machine = machine});
  options.descriptor_budget = job.descriptor_budget;
  ran_out_of_descriptors_ = false;
  // Each round learns something new, so this ends after a few. The bound is for a kernel that changes its
  // mind.
  constexpr int kMostRounds = 100;
  for (int round = 1; !open_plan(*next, options, round == kMostRounds);) ++round;
  next->sources = make_sources({kernel_, next->job, next->machine, next->plan, next->sets},
                               run_ ? run_->sources : Sources());
  next->evaluator.emplace(next->plan);

  const bool differs = !run_ || run_->sets != next->sets;
  start(*next);
  retire(*next);
  run_ = std::move(next);
  ++health_.plans;
  health_.paused = options.paused;
  note_health();
  return differs;
}

// Returns false if it learnt something that calls for another plan.
bool Pipeline::open_plan(Run& next, PlanOptions& options, bool is_last_try) {
  next.sets.clear();
  next.plan = make_plan(next.job.selection, next.machine, negotiator_.facts(), options);
  spdlog::debug("trying a plan with {} counters", next.plan.descriptors());
  if (!fits_beside_current(next)) retire({});
  if (!is_last_try && learn_from_trials(next.plan)) return false;

  size_t opened = 0;
  bool learnt = false;
  for (const CounterSet& set : next.plan.sets) {
    const std::shared_ptr<OpenSet> kept = find_open(set);
    next.sets.push_back(kept ? kept : std::make_shared<OpenSet>(kernel_, set, next.job.task));
    opened += next.sets.back()->descriptors();
    const std::optional<OpenFailure> failure = next.sets.back()->failure();
    if (kept || !failure || is_last_try) continue;
    if (failure->error == EMFILE || failure->error == ENFILE) {
      // The current plan's descriptors may be to blame.
      ran_out_of_descriptors_ = !run_;
      if (ran_out_of_descriptors_) options.descriptor_budget = opened - opened / 8;
      retire({});
      return false;
    }
    const Target& target = set.targets[failure->target];
    const Yielding yielding(run_ ? run_->sets : OpenSets(), target);
    learnt |= negotiator_.review_group(set, set.groups[failure->group], target);
    // The refusal may not repeat. If it does, the groups are reopened after each window.
    if (!learnt) next.sets.back() = std::make_shared<OpenSet>(kernel_, set, next.job.task);
  }
  return !learnt;
}

std::shared_ptr<OpenSet> Pipeline::find_open(const CounterSet& set) const {
  if (!run_) return nullptr;
  const auto same =
      std::ranges::find_if(run_->sets, [&](const auto& open) { return open->set().counts_like(set); });
  return same == run_->sets.end() ? nullptr : *same;
}

bool Pipeline::learn_from_trials(const Plan& plan) {
  bool learnt = false;
  for (const CounterSet& set : plan.sets) {
    if (!negotiator_.has_questions(set, find_open(set) != nullptr)) continue;
    const Yielding yielding(run_ ? run_->sets : OpenSets(), negotiator_.trial_target(set));
    learnt |= negotiator_.review(set);
  }
  return learnt;
}

// A new set is opened before the old one closes, if the descriptors allow.
bool Pipeline::fits_beside_current(const Run& next) const {
  constexpr size_t kForTrials = 32;
  if (!run_) return true;
  size_t wanted = 0;
  for (const CounterSet& set : next.plan.sets) wanted += find_open(set) ? 0 : set.descriptors();
  if (wanted == 0 && next.job.cgroups == run_->job.cgroups) return true;
  const size_t of_other_sources =
      health_.open_counters - std::min(health_.open_counters, run_->plan.descriptors());
  return health_.open_counters + wanted + of_other_sources + kForTrials <= next.job.descriptor_budget;
}

void Pipeline::start(Run& next) {
  const Run nothing;
  const Run& current = run_ ? *run_ : nothing;
  const OpenSets replaced = without(current.sets, next.sets);
  const Duration now = kernel_.now().steady;
  if (!window_start_) window_start_ = now;
  for (const std::shared_ptr<OpenSet>& set : without(next.sets, current.sets)) set->start(now, replaced);
  for (const std::shared_ptr<Source>& source : without(next.sources, current.sources)) source->start(now);
}

// Ends the current run. The tables that `next` takes over are evaluated when the window ends, and the others
// now.
void Pipeline::retire(const Run& next) {
  if (!run_) return;
  const std::unique_ptr<Run> run = std::move(run_);
  read_sources(*run, kernel_.now().steady, nullptr);
  for (size_t index = 0; index < run->sources.size(); ++index) {
    const bool source_stays = std::ranges::count(next.sources, run->sources[index]) > 0;
    std::erase_if(readings_.sources[index].tables, [&](const ReadingTable* table) {
      return source_stays ||
             std::ranges::any_of(next.sets, [&](const auto& set) { return &set->table() == table; });
    });
  }
  totals_.carry_to_window_end(run->evaluator->evaluate(readings_));
  if (next.sources.empty()) last_plan_ = std::move(run->plan);
}

bool Pipeline::has_refusals_to_retry() const {
  return negotiator_.has_passing_facts() || ran_out_of_descriptors_ ||
         (health_.cgroups && health_.cgroups->failure);
}

Snapshot Pipeline::read(WindowKind kind, Findings& findings) {
  const Moment end = kernel_.now();
  if (kind == WindowKind::dropped) {
    totals_.drop_carried();
    for (const std::shared_ptr<OpenSet>& set : run_->sets)
      std::ranges::fill(set->table().groups, GroupReading{.valid = false});
  }
  read_sources(*run_, end.steady, &findings);
  if (findings.starving) {
    const CounterSet& set = run_->plan.sets[findings.starving->set];
    negotiator_.note_starving(set, set.targets[findings.starving->target]);
  }

  Snapshot snapshot = run_->evaluator->evaluate(readings_);
  if (kind == WindowKind::early) {
    totals_.show(snapshot);
  } else {
    totals_.advance(snapshot, kind == WindowKind::whole ? snapshot.window_seconds : 0);
    window_start_ = end.steady;
    for (const std::shared_ptr<Source>& source : run_->sources) source->begin_window(end.steady);
  }
  ++health_.windows;
  note_health();
  stamp(snapshot, end);
  return snapshot;
}

// Without `findings` nothing is judged: the window may be too young for that.
void Pipeline::read_sources(const Run& run, Duration now, Findings* findings) {
  readings_.window_seconds = to_seconds(now - *window_start_);
  readings_.sources.resize(run.sources.size());
  for (size_t index = 0; index < run.sources.size(); ++index) {
    run.sources[index]->read(now, readings_.sources[index]);
    if (findings != nullptr) run.sources[index]->inspect(*findings);
  }
  readings_.misses_a_cpu = findings != nullptr && findings->misses_a_cpu;
}

void Pipeline::note_health() {
  health_.rotating = run_ && std::ranges::any_of(run_->plan.sets, &CounterSet::rotates);
  health_.open_counters = health_.counter_groups = 0;
  health_.cgroups.reset();
  if (!run_) return;
  for (const std::shared_ptr<Source>& source : run_->sources) source->add_to(health_);
}

void Pipeline::stamp(Snapshot& snapshot, const Moment& end) const {
  snapshot.end_timestamp_seconds = to_seconds(end.wall);
  snapshot.ended_at = end.since_boot;
  snapshot.health = health_;
  snapshot.health.window_cost_seconds = to_seconds(kernel_.now().steady - end.steady);
}

void Pipeline::close() {
  if (run_) last_plan_ = std::move(run_->plan);
  run_.reset();
  window_start_.reset();
  totals_.drop_carried();
}

Snapshot Pipeline::give_up(const Unavailable& why) {
  close();
  ++health_.failures;
  note_health();

  auto table = std::make_shared<SeriesTable>(SeriesTable{.cpu = last_plan_.cpu});
  const auto no_places = std::make_shared<const std::vector<Labels>>();
  for (const PlannedMetric& planned : last_plan_.metrics) {
    Metric& metric = table->metrics.emplace_back(planned.metric);
    metric.unavailable = why;
    metric.places = no_places;
  }
  Snapshot snapshot{.table = std::move(table)};
  totals_.show(snapshot);
  stamp(snapshot, kernel_.now());
  return snapshot;
}

}  // namespace pmu
