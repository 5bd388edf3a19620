#pragma once

#include <map>
#include <optional>
#include <vector>

#include "bind/bound_metrics.h"
#include "plan/places.h"
#include "plan/planner.h"

namespace pmu {

// A bound metric that has its places, and no counters yet.
struct Candidate : BoundMetric {
  Scope scope = Scope::system;
  const Places* places = nullptr;  // If its subject has any.
  std::vector<bool> excluded;      // For each place; empty if none is.
  Plausibility plausibility;

  // Once its formula is compiled.
  std::vector<GroupRef> groups;
  double expected_coverage = 1;
};

// Decides where each metric is published, and which may not be counted at present.
class Locator {
 public:
  // All must outlive it, and it must outlive the candidates.
  Locator(const Selection& selection, const Host& host, const Binder& binder, const PlanOptions& options)
      : selection_(selection), host_(host), binder_(binder), options_(options) {}

  Candidate locate(BoundMetric bound);

 private:
  std::vector<Scope> scopes_needed(const std::vector<size_t>& events, bool per_core) const;
  void find_places(Candidate& candidate);
  void check_if_allowed(Candidate& candidate) const;

  const Selection& selection_;
  const Host& host_;
  const Binder& binder_;
  const PlanOptions& options_;
  std::map<std::pair<Scope, const Pmu*>, Places> places_;
};

}  // namespace pmu
