#pragma once

#include <optional>
#include <string>

#include "host/roots.h"

namespace pmu {

// Debian's and Ubuntu's kernels refuse everyone without CAP_SYS_ADMIN from this level on.
inline constexpr int kLockedParanoidLevel = 3;

// What decides whether this process may open counters.
struct Access {
  std::optional<int> paranoid;  // kernel.perf_event_paranoid
  bool has_perfmon = false;     // Effective capabilities.
  bool has_sys_admin = false;
  bool has_bpf = false;
  bool seccomp_filtered = false;
  bool in_user_namespace = false;

  bool operator==(const Access&) const = default;
};

Access read_access(const Roots& roots);

// The real cause of a refusal by perf_event_open, and the exact fix, in a sentence or two.
// `cpu_wide` is false when only a command of our own is counted.
std::string explain_refusal(const Access& access, int error, bool cpu_wide);

}  // namespace pmu
