#include "report/publication.h"

#include <algorithm>

namespace pmu {
namespace {

constexpr Readiness kReady{true, "Ready.\n", "ready", "good", ""};
constexpr Readiness kPaused{true, "Ready.\n", "paused", "warn",
                            "The hardware counters are released until the pause folder is empty."};
constexpr Readiness kStarting{false, "Not ready: the first window has not ended.\n", "starting", "warn",
                              "The first window has not ended. Reload this page in a moment."};
constexpr Readiness kStale{false, "Not ready: the last window is stale, older than three intervals.\n",
                           "stale", "bad",
                           "The last window is older than three intervals, so no value is served."};
constexpr Readiness kNoValues{false, "Not ready: no metric has a value.\n", "no values", "bad",
                              "No selected metric has a value."};

}  // namespace

bool is_stale(const SamplerStatus& sampler, std::chrono::nanoseconds now) {
  return sampler.window && now > sampler.fresh_until;
}

Readiness readiness(const SamplerStatus& sampler, std::chrono::nanoseconds now) {
  const Snapshot* snapshot = sampler.window.get();
  if (snapshot == nullptr) return kStarting;
  if (snapshot->health.paused) return kPaused;
  if (is_stale(sampler, now)) return kStale;
  const bool any_value = std::ranges::any_of(
      snapshot->table->metrics, [snapshot](const Metric& metric) { return has_value(*snapshot, metric); });
  return any_value ? kReady : kNoValues;
}

}  // namespace pmu
