#pragma once

#include <spdlog/spdlog.h>

#include "sampler/sampler.h"
#include "scripted_kernel.h"

namespace pmu::test {

inline Job job_of(const std::vector<std::string>& groups, Duration interval) {
  Job job{.selection = selecting(groups), .descriptor_budget = 10'000};
  job.selection.interval = interval;
  return job;
}

// A sampler on the scripted kernel, driven as its thread would.
class Scenario {
 public:
  ScriptedKernel system;
  Kernel kernel = system.kernel();  // May be changed before the start.
  SamplerStatus status;
  std::vector<std::shared_ptr<const Snapshot>> windows;

  void start(const Job& job) {
    spdlog::set_level(spdlog::level::off);
    sampler_.emplace(kernel, Setup{job, system.machine}, [this](const SamplerStatus& published) {
      if (published.window && published.window != status.window) windows.push_back(published.window);
      status = published;
    });
    tell({});
  }

  void reload(const Job& job) { tell({.setup = Setup{job, system.machine}}); }

  void set_paused(bool paused) {
    paused_ = paused;
    tell({});
  }

  void wait(Duration time) {
    const Duration end = system.now.steady + time;
    while (wake_at_ <= end) {
      system.pass(std::max(wake_at_ - system.now.steady, Duration(0)));
      tell({});
    }
    system.pass(std::max(end - system.now.steady, Duration(0)));
  }

  bool is_fresh() const { return status.window && system.now.since_boot <= status.fresh_until; }
  const SamplerHealth& health() const { return status.window->health; }

  // Of the last window. A series that the window lacks has the reason not_on_this_cpu.
  Value value(const std::string& series, size_t place = 0) const {
    const std::vector<Metric>& metrics = status.window->table->metrics;
    const auto metric = std::ranges::find(metrics, series, &Metric::series);
    if (metric == metrics.end()) return {.reason = Reason::not_on_this_cpu};
    if (metric->unavailable) return {.reason = metric->unavailable->reason};
    return status.window->values.at(metric->first_value + place);
  }

  bool has(const std::string& series) const { return value(series).reason == Reason::none; }

 private:
  void tell(Sampler::Orders orders) {
    orders.paused = paused_;
    wake_at_ = sampler_->run(std::move(orders));
    REQUIRE(wake_at_ > system.now.steady);
  }

  std::optional<Sampler> sampler_;
  bool paused_ = false;
  Duration wake_at_{0};
};

}  // namespace pmu::test
