#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <vector>

#include "base/descriptor.h"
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
};

enum class Start : uint8_t { now, later };

// A counter group that the kernel schedules as a whole and that is read with one call.
class OpenGroup {
 public:
  // Opens the members in order. If one is refused, none stays open: see error().
  OpenGroup(std::span<const EventCode> members, const Attachment& attachment, Start when = Start::now);
  OpenGroup(OpenGroup&&) = default;
  OpenGroup& operator=(OpenGroup&&) = delete;
  ~OpenGroup();

  void start();
  int error() const { return error_; }
  std::vector<int> descriptors() const;

  // Writes what each member counted since the previous read, or since the start. The reading is not valid
  // if the group has fallen apart, as it does when its CPU goes offline.
  GroupReading read(std::span<uint64_t> counts);

 private:
  std::vector<Descriptor> members_;
  std::vector<uint64_t> previous_;  // In the kernel's layout.
  int error_ = 0;
};

struct Trial {
  size_t working = 0;  // How many members, from the leader on, open and run together.
  int error = 0;       // What the next one was refused with; 0 if it opened but stopped the group.
};

enum class TrialDepth : uint8_t { opens, runs };

// Opens the group for a moment, to see how much of it the kernel takes and, if asked, runs.
Trial try_group(std::span<const EventCode> members, const Attachment& attachment, TrialDepth depth);

}  // namespace pmu
