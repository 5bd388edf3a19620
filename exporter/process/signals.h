#pragma once

#include <chrono>
#include <csignal>
#include <ctime>
#include <initializer_list>
#include <optional>

#include "base/descriptor.h"

namespace pmu {

struct Signal {
  int number = 0;
  bool from_terminal = false;  // Then the whole foreground process group has had it.
};

// For good, in this thread and those that it starts.
void block_signals(std::initializer_list<int> numbers);

// While it lives, blocked signals reach their handlers in this thread.
class UnblockedSignals {
 public:
  explicit UnblockedSignals(std::initializer_list<int> numbers);
  UnblockedSignals(const UnblockedSignals&) = delete;
  UnblockedSignals& operator=(const UnblockedSignals&) = delete;
  ~UnblockedSignals();

 private:
  sigset_t previous_{};
};

// While it lives, a system call that blocks this thread returns early, within the period.
class Interruptions {
 public:
  explicit Interruptions(std::chrono::milliseconds period);
  ~Interruptions();

 private:
  UnblockedSignals unblocked_{SIGRTMIN};
  std::optional<timer_t> timer_;
};

// Blocks the signals and queues them instead.
class SignalQueue {
 public:
  explicit SignalQueue(std::initializer_list<int> numbers);

  // Readable while a signal waits.
  int descriptor() const { return queue_.get(); }
  // Waits for a signal; with no timeout, for ever.
  std::optional<Signal> take(std::optional<std::chrono::nanoseconds> timeout);

 private:
  Descriptor queue_;
};

}  // namespace pmu
