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

timespec to_timespec(std::chrono::nanoseconds length) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(length);
  return {.tv_sec = seconds.count(), .tv_nsec = (length - seconds).count()};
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

Interruptions::Interruptions(std::chrono::milliseconds period) {
  struct sigaction without_restart{};
  without_restart.sa_handler = [](int /*signal*/) {};
  sigaction(SIGRTMIN, &without_restart, nullptr);
  sigevent to_this_thread{.sigev_signo = SIGRTMIN, .sigev_notify = SIGEV_THREAD_ID};
  to_this_thread._sigev_un._tid = gettid();  // Older C libraries have no other name for it.
  timer_t timer{};
  if (timer_create(CLOCK_MONOTONIC, &to_this_thread, &timer) != 0) return;
  timer_ = timer;
  // It repeats, since the first signal may come before the call has begun.
  const itimerspec times{.it_interval = to_timespec(period), .it_value = to_timespec(period)};
  timer_settime(timer, 0, &times, nullptr);
}

Interruptions::~Interruptions() {
  if (timer_) timer_delete(*timer_);
}

SignalQueue::SignalQueue(std::initializer_list<int> numbers) {
  block_signals(numbers);
  const sigset_t set = make_set(numbers);
  queue_ = Descriptor(signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!queue_) throw std::system_error(errno, std::generic_category(), "cannot wait for signals");
}

std::optional<Signal> SignalQueue::take(std::optional<std::chrono::nanoseconds> timeout) {
  const std::chrono::nanoseconds none(0);
  const timespec limit = to_timespec(std::max(timeout.value_or(none), none));
  pollfd queue{.fd = queue_.get(), .events = POLLIN};
  signalfd_siginfo info{};
  if (ppoll(&queue, 1, timeout ? &limit : nullptr, nullptr) <= 0) return std::nullopt;
  if (read(queue_.get(), &info, sizeof info) != sizeof info) return std::nullopt;
  return Signal{.number = static_cast<int>(info.ssi_signo), .from_terminal = info.ssi_code == SI_KERNEL};
}

}  // namespace pmu
