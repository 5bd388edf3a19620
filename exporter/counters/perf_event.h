#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "model/event.h"
#include "model/readings.h"

namespace pmu {

// Where a group counts.
struct Attachment {
  enum class Kind : uint8_t {
    cpu,      // Everything on `cpu`.
    cgroup,   // On `cpu`, the cgroup whose folder is open as `owner`.
    command,  // The process `owner` and its descendants, from its next exec.
    caller,   // The calling thread.
  };

  Kind kind = Kind::cpu;
  int cpu = -1;
  int owner = -1;
  // If given, the caller moves to one of these CPUs for a trial. Where it may not, the group is only opened.
  std::optional<std::span<const int>> trial_cpus;
};

// A counter group that the kernel schedules as a whole and that is read with one call.
class OpenGroup {
 public:
  virtual ~OpenGroup() = default;

  // If this fails the times stand still, which the reader notices.
  virtual void set_enabled(bool enabled) = 0;
  // Adds what was counted since the previous call. Clears `valid` if the group has fallen apart, as it does
  // when its CPU goes offline.
  virtual void add_to(GroupReading& times, std::span<uint64_t> counts) = 0;
  virtual std::vector<int> descriptors() const = 0;
};

// The group is not enabled yet; a command's is by its exec. Null, with errno set, if a member is refused.
std::unique_ptr<OpenGroup> open_group(std::span<const EventCode> members, const Attachment& attachment);

struct Trial {
  size_t working = 0;  // How many members, from the leader on, open and run together.
  int error = 0;       // What the next one was refused with; 0 if it opened but stopped the group.
};

enum class TrialDepth : uint8_t { opens, runs, never_waits };

// Opens the group for a moment, to see how much of it the kernel takes and, if asked, runs.
Trial try_group(std::span<const EventCode> members, const Attachment& attachment, TrialDepth depth);

}  // namespace pmu
