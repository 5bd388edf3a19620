#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/health.h"
#include "model/readings.h"
#include "sources/inspector.h"
#include "sources/open_set.h"

namespace pmu {

// What a read has shown that calls for another plan.
struct Findings {
  std::optional<Machine> changed_machine;
  bool misses_a_cpu = false;          // That machine has a CPU to count which this one lacked.
  std::optional<TargetRef> starving;  // A group there has had no turn for far longer than a rotation.
};

// What a source is made from. The first four outlive a source that serves only this plan.
struct SourceSetup {
  const Kernel& kernel;
  const Job& job;
  const Machine& machine;
  const Plan& plan;
  OpenSets sets;  // The plan's, in its order.
};

// The rows of one subject, window by window.
class Source {
 public:
  virtual ~Source() = default;

  // Called once, just after its sets have started.
  virtual void start(Duration /*now*/) {}
  // Adds what was counted since the previous call to the running window, and points `rows` at all of it.
  virtual void read(Duration now, SourceReadings& rows) = 0;
  // Judges what was just read, and marks what cannot be believed.
  virtual void inspect(Findings& /*findings*/) {}
  // Forgets the window that was last read, and mends what broke during it.
  virtual void begin_window(Duration now) = 0;
  virtual void add_to(SamplerHealth& health) = 0;
  // Whether it can go on under another plan.
  virtual bool also_serves(const SourceSetup& /*setup*/) const { return false; }
};

// Follows the cgroups that the job matches, and splits the host's counters among them. Cgroups with equal
// labels are summed into one row. It is read after the host, and its window begins after the host's.
std::shared_ptr<Source> make_cgroup_source(const SourceSetup& setup);

using Sources = std::vector<std::shared_ptr<Source>>;

// One for each subject of the job, in the order in which to read them. It keeps those of `previous` that
// serve.
Sources make_sources(const SourceSetup& setup, const Sources& previous);

}  // namespace pmu
