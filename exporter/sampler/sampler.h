#pragma once

#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "sampler/decisions.h"
#include "sampler/pipeline.h"
#include "sampler/plan_report.h"

namespace pmu {

// Does what `decide` says, and publishes each window. No error ends it: one becomes the reason why values
// are missing, and a retry. Metrics that are missing are logged once, with their fix. For one thread.
class Sampler {
 public:
  // Called after every window, even one with no value, and whenever the status changes in between.
  using Publish = std::function<void(const SamplerStatus&)>;

  // What others have asked for since the last call of `run`.
  struct Orders {
    std::optional<Setup> setup;
    bool paused = false;
  };

  Sampler(Kernel kernel, Setup setup, Publish publish);

  // Does all that is due, and returns when to call it again, by the steady clock.
  Duration run(Orders orders);

 private:
  void follow(SamplerEvent event);
  happened::WindowRead read_window(Step step);
  happened::Planned plan(Forget forget);
  happened::Failed fail(const std::exception& error);
  void publish();
  void log_what_is_new();

  const Kernel kernel_;
  Publish publish_;
  Setup setup_;
  std::optional<Setup> next_setup_;
  Negotiator negotiator_;
  Pipeline pipeline_;
  SamplerState state_;
  Duration wake_at_{0};
  SamplerStatus status_;
  SamplerStatus published_;
  std::vector<ReportLine> logged_;
  std::set<std::string> logged_objections_;
};

}  // namespace pmu
