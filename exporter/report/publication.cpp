#include "report/publication.h"

#include <algorithm>

namespace pmu {

bool is_stale(const SamplerStatus& sampler, std::chrono::nanoseconds now) {
  return sampler.window && now > sampler.fresh_until;
}

Readiness readiness(const SamplerStatus& sampler, std::chrono::nanoseconds now) {
  const Snapshot* snapshot = sampler.window.get();
  if (snapshot == nullptr) return Readiness::starting;
  if (snapshot->health.paused) return Readiness::paused;
  if (is_stale(sampler, now)) return Readiness::stale;
  const bool any_value = std::ranges::any_of(
      snapshot->table->metrics, [snapshot](const Metric& metric) { return has_value(*snapshot, metric); });
  return any_value ? Readiness::ready : Readiness::no_values;
}

bool is_ready(Readiness readiness) {
  return readiness == Readiness::ready || readiness == Readiness::paused;
}

std::string_view describe(Readiness readiness) {
  switch (readiness) {
    case Readiness::ready:
    case Readiness::paused:
      return "Ready.\n";
    case Readiness::starting:
      return "Not ready: the first window has not ended.\n";
    case Readiness::stale:
      return "Not ready: the last window is stale, older than three intervals.\n";
    case Readiness::no_values:
      return "Not ready: no metric has a value.\n";
  }
  return {};
}

}  // namespace pmu
