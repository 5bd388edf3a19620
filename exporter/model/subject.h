#pragma once

#include <compare>
#include <string_view>

namespace pmu {

// Whose activity a metric is about, told by what follows from it. Each kind of source in sources/ defines its
// own, and the other parts go by these traits. The defaults are the host's.
struct Subject {
  std::string_view series_prefix = "pmu_";
  // What each row is, such as "cgroup", if rows come and go and their source names them.
  std::string_view row_name;
  // All that a CPU does is its own. So it has places, and the hardware that CPUs share counts for it.
  bool fills_cpus = true;
  // Its counters go with tasks from CPU to CPU, so each is opened once, and keeps no other tool's off.
  bool follows_tasks = false;

  bool has_named_rows() const { return !row_name.empty(); }
  auto operator<=>(const Subject&) const = default;
};

}  // namespace pmu
