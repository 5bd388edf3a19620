#include "sampler/sampler.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "sampler/plan_report.h"
#include "sampler/session.h"

namespace pmu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds kLongestFirstWindow(1);

// The last window, less what the pause has closed. It is served until the paused plan has one.
Snapshot as_paused(const Snapshot* last, const Session& session) {
  Snapshot snapshot =
      last != nullptr
          ? *last
          : Snapshot{.table = std::make_shared<SeriesTable>(SeriesTable{.cpu = session.plan().cpu}),
                     .ended_at = boot_clock_now(),
                     .interval = session.job().selection.interval};
  snapshot.health.paused = true;
  std::set<std::pair<std::string, Labels>> still_counted;
  for (const PlannedMetric& planned : session.plan().metrics) {
    if (!planned.metric.unavailable) still_counted.emplace(planned.metric.series, planned.metric.labels);
  }
  for (const Metric& metric : snapshot.table->metrics) {
    if (still_counted.contains({metric.series, metric.labels})) continue;
    std::fill_n(snapshot.values.begin() + static_cast<ptrdiff_t>(metric.first_value), metric.places->size(),
                Value{.reason = Reason::paused});
  }
  return snapshot;
}

// When a session's windows end, and when its refusals are tried again.
class Timekeeper {
 public:
  Timekeeper(Session& session, const Sampler::Publish& publish) : session_(session), publish_(publish) {
    on_new_plan();
  }

  Clock::time_point deadline() const { return deadline_; }
  bool plan_has_had_a_window() const { return plan_has_had_a_window_; }

  void end_window() {
    publish(session_.end_window());
    plan_has_had_a_window_ = true;
    if (session_.needs_new_plan()) hold_last_window();
    if (session_.adapt()) {
      on_new_plan();
      return;
    }
    const Clock::time_point now = Clock::now();
    if (retry_at_ && now >= *retry_at_) {
      hold_last_window();
      session_.retry_refusals();
      on_new_plan();
      return;
    }
    // After a stall the next window is a whole one, rather than a burst of short ones.
    deadline_ += interval();
    if (deadline_ < now + interval() / 2) deadline_ = now + interval();
  }

  // Planning and the new plan's first window can outlast three short intervals. The last window is served
  // until then, as if the interval were as long as a first window may be.
  void hold_last_window() {
    if (!last_ || last_->interval >= kLongestFirstWindow) return;
    Snapshot held = *last_;
    held.interval = kLongestFirstWindow;
    publish(std::move(held));
  }

  void on_new_plan() {
    log_what_is_new();
    if (session_.paused()) publish(as_paused(last_.get(), session_));
    const Clock::time_point now = Clock::now();
    deadline_ = now + std::min<Clock::duration>(interval(), kLongestFirstWindow);
    plan_has_had_a_window_ = false;

    constexpr int kFirstWaitInWindows = 8;
    constexpr std::chrono::hours kLongestWait(1);
    if (!session_.has_refusals_to_retry()) {
      retry_at_.reset();
      return;
    }
    // A retry that worked for a moment does not reset the wait.
    if (now - last_refusal_ > 2 * kLongestWait) retry_wait_ = {};
    last_refusal_ = now;
    retry_wait_ =
        std::min<Clock::duration>(std::max(2 * retry_wait_, kFirstWaitInWindows * interval()), kLongestWait);
    retry_at_ = now + retry_wait_;
  }

 private:
  Clock::duration interval() const { return session_.job().selection.interval; }

  void publish(Snapshot snapshot) {
    last_ = std::make_shared<const Snapshot>(std::move(snapshot));
    publish_(last_);
  }

  void log_what_is_new() {
    std::vector<ReportLine> lines = report_plan(session_.plan(), session_.cgroup_status());
    for (const ReportLine& line : lines) {
      if (std::ranges::count(logged_, line) > 0) continue;
      spdlog::log(line.is_warning ? spdlog::level::warn : spdlog::level::info, "{}", line.text);
    }
    logged_ = std::move(lines);
  }

  Session& session_;
  const Sampler::Publish& publish_;
  std::shared_ptr<const Snapshot> last_;
  std::vector<ReportLine> logged_;
  Clock::time_point deadline_;
  bool plan_has_had_a_window_ = false;
  std::optional<Clock::time_point> retry_at_;
  Clock::duration retry_wait_{};
  Clock::time_point last_refusal_;
};

}  // namespace

Sampler::Sampler(Job job, Machine machine, bool paused, Publish publish)
    : publish_(std::move(publish)),
      orders_{.job = {{std::move(job), std::move(machine)}}, .paused = paused},
      thread_([this] { run(); }) {}

Sampler::~Sampler() {
  {
    const std::scoped_lock lock(mutex_);
    orders_.stop = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Sampler::reconfigure(Job job, Machine machine) {
  {
    const std::scoped_lock lock(mutex_);
    orders_.job.emplace(std::move(job), std::move(machine));
  }
  wake_.notify_one();
}

void Sampler::set_paused(bool paused) {
  {
    const std::scoped_lock lock(mutex_);
    orders_.paused = paused;
  }
  wake_.notify_one();
}

void Sampler::run() {
  pthread_setname_np(pthread_self(), "pmu-sampler");
  std::unique_lock lock(mutex_);
  auto job = std::exchange(orders_.job, std::nullopt);
  bool paused = orders_.paused;
  lock.unlock();
  Session session(std::move(job->first), std::move(job->second), {.paused = paused});
  Timekeeper timekeeper(session, publish_);

  // A new job waits for the plan's first window, so that a storm of reloads cannot keep all values away.
  const auto has_new_job = [&] { return orders_.job && timekeeper.plan_has_had_a_window(); };
  while (true) {
    lock.lock();
    wake_.wait_until(lock, timekeeper.deadline(),
                     [&] { return orders_.stop || orders_.paused != session.paused() || has_new_job(); });
    if (orders_.stop) {
      lock.unlock();
      return;
    }
    paused = orders_.paused;
    job = has_new_job() ? std::exchange(orders_.job, std::nullopt) : std::nullopt;
    lock.unlock();

    if (paused == session.paused() && !job) {
      timekeeper.end_window();
      continue;
    }
    timekeeper.hold_last_window();
    if (paused != session.paused()) session.set_paused(paused);
    if (job) session.change_job(std::move(job->first), std::move(job->second));
    timekeeper.on_new_plan();
  }
}

}  // namespace pmu
