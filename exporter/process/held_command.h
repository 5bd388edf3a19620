#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"

namespace pmu {

// A child that waits before its exec, so that counters can be attached to it. Make it before the process
// raises its limits or capabilities, or blocks signals: the command must inherit none of that.
class HeldCommand {
 public:
  explicit HeldCommand(const std::vector<std::string>& arguments);
  // A command that was never let go is not run.
  ~HeldCommand();

  pid_t pid() const { return pid_; }

  // Lets it go, unless that has happened, and waits for its end. Signals that ask us to stop go to it.
  void run();

  // After run: the errno of a failed exec or 0, and the exit status as a shell gives it.
  int exec_error() const { return exec_error_; }
  int exit_status() const { return exit_status_.value(); }

 private:
  pid_t pid_ = -1;
  Descriptor channel_;
  int exec_error_ = 0;
  std::optional<int> exit_status_;
};

}  // namespace pmu
