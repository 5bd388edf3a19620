#include "sampler/sampler.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <new>
#include <utility>

namespace pmu {
namespace {

// What the kernel has said of one machine need not hold for another.
bool is_same_machine(const Machine& left, const Machine& right) {
  return left.host.fingerprint == right.host.fingerprint && left.host.access == right.host.access;
}

bool is_same_setup(const Setup& left, const Setup& right) {
  return left.job == right.job && is_same_machine(left.machine, right.machine) &&
         left.machine.tracepoints == right.machine.tracepoints &&
         left.machine.catalog->digest() == right.machine.catalog->digest();
}

bool is_lack_of_memory(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
}

const char* cause_of(const std::exception& error) {
  return is_lack_of_memory(error) ? "out of memory" : error.what();
}

}  // namespace

Sampler::Sampler(Kernel kernel, Setup setup, Publish publish)
    : kernel_(std::move(kernel)),
      publish_(std::move(publish)),
      setup_(std::move(setup)),
      negotiator_(kernel_),
      pipeline_(kernel_, negotiator_) {}

Duration Sampler::run(Orders orders) {
  follow(happened::PauseAsked{orders.paused});
  if (!orders.setup) return wake_at_;
  status_.refused_job = false;
  const bool machine_changed = !is_same_machine(orders.setup->machine, setup_.machine);
  next_setup_ = is_same_setup(*orders.setup, setup_) ? std::nullopt : std::move(orders.setup);
  follow(next_setup_ ? SamplerEvent(happened::Reloaded{machine_changed}) : happened::Woke{});
  return wake_at_;
}

void Sampler::follow(SamplerEvent event) {
  while (true) {
    const Decision decision = decide(state_, event, kernel_.now());
    state_ = decision.state;
    wake_at_ = decision.wake_at;
    publish();
    if (decision.step == Step::wait) return;
    try {
      event = decision.step == Step::plan ? SamplerEvent(plan(decision.forget)) : read_window(decision.step);
    } catch (const std::exception& error) {
      event = fail(error);
    }
  }
}

happened::WindowRead Sampler::read_window(Step step) {
  WindowKind kind = WindowKind::whole;
  if (step == Step::show_early_window) kind = WindowKind::early;
  if (step == Step::drop_window) kind = WindowKind::dropped;
  Findings findings;
  status_.window = std::make_shared<const Snapshot>(pipeline_.read(kind, findings));
  status_.failure.clear();
  constexpr size_t kMostObjectionsLogged = 100;
  for (const std::string& objection : status_.window->objections) {
    if (logged_objections_.size() < kMostObjectionsLogged && logged_objections_.insert(objection).second)
      spdlog::warn("not believed: {}", objection);
  }
  if (findings.changed_machine && next_setup_) next_setup_->machine = kernel_.read_machine(next_setup_->job);
  if (findings.changed_machine) setup_.machine = std::move(*findings.changed_machine);
  return {.machine_changed = findings.changed_machine.has_value(), .starving = findings.starving.has_value()};
}

happened::Planned Sampler::plan(Forget forget) {
  if (forget == Forget::everything) negotiator_.forget_everything();
  if (forget == Forget::what_may_pass) {
    negotiator_.forget_passing_facts();
    // The paranoid level, too, may have changed.
    setup_.machine.host.access = kernel_.read_access(setup_.job.roots);
  }

  const PlanOptions options{.paused = state_.pause_asked};
  std::optional<bool> changed;
  if (std::optional<Setup> next = std::exchange(next_setup_, std::nullopt)) {
    try {
      pipeline_.replan(next->job, next->machine, options);
      setup_ = std::move(*next);
      changed = true;
    } catch (const std::exception& error) {
      spdlog::error("reload failed, so the old settings stay: {}", cause_of(error));
      status_.refused_job = true;
    }
  }
  if (!changed) changed = pipeline_.replan(setup_.job, setup_.machine, options);
  log_what_is_new();
  return {.interval = setup_.job.selection.interval,
          .paused = options.paused,
          .changed = *changed || options.paused != state_.paused,
          .refused = pipeline_.has_refusals_to_retry()};
}

happened::Failed Sampler::fail(const std::exception& error) {
  status_.window.reset();
  logged_.clear();
  try {
    const Unavailable why{is_lack_of_memory(error) ? Reason::limit : Reason::unreliable,
                          fmt::format("counting has stopped, and will be tried again: {}", cause_of(error))};
    if (std::exchange(status_.failure, why.detail) != why.detail) spdlog::error("{}", why.detail);
    status_.window = std::make_shared<const Snapshot>(pipeline_.give_up(why));
  } catch (const std::bad_alloc&) {
    pipeline_.close();
  }
  return {};
}

void Sampler::publish() {
  status_.fresh_until = state_.fresh_until;
  if (status_ == published_) return;
  try {
    publish_(status_);
    published_ = status_;
  } catch (const std::exception& error) {
    // It is offered again at the next step.
    spdlog::error("cannot publish a window: {}", cause_of(error));
  }
}

void Sampler::log_what_is_new() {
  std::vector<ReportLine> lines = report_plan(pipeline_.plan(), pipeline_.health().cgroups);
  for (const ReportLine& line : lines) {
    if (std::ranges::count(logged_, line) > 0) continue;
    spdlog::log(line.is_warning ? spdlog::level::warn : spdlog::level::info, "{}", line.text);
  }
  logged_ = std::move(lines);
}

}  // namespace pmu
