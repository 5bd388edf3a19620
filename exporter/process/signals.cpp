#include "process/signals.h"

#include <poll.h>
#include <sys/signalfd.h>

#include <cerrno>
#include <system_error>

namespace pmu {
namespace {

sigset_t make_set(std::initializer_list<int> numbers) {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : numbers) sigaddset(&set, number);
  return set;
}

}  // namespace

void block_signals(std::initializer_list<int> numbers) {
  const sigset_t set = make_set(numbers);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
}

UnblockedSignals::UnblockedSignals(std::initializer_list<int> numbers) {
  const sigset_t set = make_set(numbers);
  pthread_sigmask(SIG_UNBLOCK, &set, &previous_);
}

UnblockedSignals::~UnblockedSignals() {
  pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
}

SignalQueue::SignalQueue(std::initializer_list<int> numbers) {
  block_signals(numbers);
  const sigset_t set = make_set(numbers);
  queue_ = Descriptor(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!queue_) throw std::system_error(errno, std::generic_category(), "cannot wait for signals");
}

std::optional<Signal> SignalQueue::take(std::optional<std::chrono::nanoseconds> timeout) {
  const auto length = std::max(timeout.value_or(std::chrono::nanoseconds(0)), std::chrono::nanoseconds(0));
  const auto seconds = std::chrono::floor<std::chrono::seconds>(length);
  const timespec limit{.tv_sec = seconds.count(), .tv_nsec = (length - seconds).count()};
  pollfd queue{.fd = queue_.get(), .events = POLLIN};
  signalfd_siginfo info{};
  if (ppoll(&queue, 1, timeout ? &limit : nullptr, nullptr) <= 0) return std::nullopt;
  if (read(queue_.get(), &info, sizeof info) != sizeof info) return std::nullopt;
  return Signal{.number = static_cast<int>(info.ssi_signo), .from_terminal = info.ssi_code == SI_KERNEL};
}

}  // namespace pmu
