// Stands in for perf_event_open, and for read, ioctl and close on its descriptors.
#include <fcntl.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <cstring>
#include <memory>
#include <tuple>

#include "admission.h"
#include "interpose.h"
#include "load.h"
#include "log.h"
#include "scheduling.h"

namespace sim {
namespace {

// Lets read, ioctl and close on other descriptors pass without taking a lock.
std::array<std::atomic<bool>, 1 << 20> simulated;
bool is_simulated(int fd) {
  return fd >= 0 && size_t(fd) < simulated.size() && simulated[fd];
}

class Kernel {
 public:
  static Kernel& get() {
    return singleton<Kernel>([] { return new Kernel; });
  }

  long open_event(const perf_event_attr* attr, int pid, int cpu, int group_fd, unsigned long flags) {
    if (!attr) return fail(EFAULT);
    size_t size = attr->size ? attr->size : PERF_ATTR_SIZE_VER0;
    if (size < PERF_ATTR_SIZE_VER0 || size > 4096) return fail(E2BIG);
    auto e = std::make_unique<Event>();
    memcpy(&e->attr, attr, std::min(size, sizeof e->attr));
    e->pid = pid;
    e->cpu = cpu;
    e->opener = getpid();

    std::lock_guard lock(mutex_);
    int error = flags & ~PERF_FLAG_FD_CLOEXEC ? EINVAL : machine().denied ? EACCES : 0;
    if (!error && group_fd != -1 && !events_.contains(group_fd)) error = EBADF;
    if (!error) error = resolve(*e);
    if (!error && group_fd != -1) error = check_group(*e, *events_[group_fd]);
    if (!error && group_fd == -1 && is_orphan(*e)) error = EINVAL;
    // A real descriptor, so that RLIMIT_NOFILE applies.
    int fd = error ? -1 : eventfd(0, flags & PERF_FLAG_FD_CLOEXEC ? EFD_CLOEXEC : 0);
    if (fd < 0) {
      if (!error) error = errno;
      log_event(log_, "reject", *e, error);
      return fail(error);
    }

    e->id = ++last_id_;
    e->rate = rate_of(*e);
    e->on = !e->attr.disabled;
    if (group_fd == -1) {
      context_of(*e).add(*e);
    } else {
      Event& leader = *events_[group_fd];
      if (leader.context->pmu->software() && !e->pmu->software()) {
        leader.context->remove(leader);
        context_of(*e).add(leader);
      }
      leader.context->will_change();
      leader.members.push_back(e.get());
      e->leader = &leader;
    }
    e->first_leader = e->leader->id;
    log_event(log_, "open", *e);
    events_[fd] = std::move(e);
    simulated.at(fd) = true;
    return fd;
  }

  long read_event(int fd, void* buffer, size_t size) {
    std::lock_guard lock(mutex_);
    if (!events_.contains(fd)) return fail(EBADF);
    Event &e = *events_[fd], &leader = *e.leader;
    leader.context->catch_up(leader, now());
    if (e.failed) return 0;

    u64 format = e.attr.read_format;
    if (bursty_seed())
      for (Event* member : format& PERF_FORMAT_GROUP ? leader.members : std::vector{&e})
        count_bursty_window(*member);
    std::vector<u64> out;
    auto put_times = [&](const Event& of) {
      if (format & PERF_FORMAT_TOTAL_TIME_ENABLED) out.push_back(of.enabled);
      if (format & PERF_FORMAT_TOTAL_TIME_RUNNING) out.push_back(of.running_ns());
    };
    auto put_id = [&](const Event& of) {
      if (format & PERF_FORMAT_ID) out.push_back(of.id);
      if (format & PERF_FORMAT_LOST) out.push_back(0);
    };
    if (format & PERF_FORMAT_GROUP) {
      out.push_back(leader.members.size());
      put_times(leader);
      for (const Event* member : leader.members) {
        out.push_back(member->count());
        put_id(*member);
      }
    } else {
      out.push_back(e.count());
      put_times(e);
      put_id(e);
    }
    size_t bytes = out.size() * sizeof(u64);
    if (size < bytes) return fail(ENOSPC);
    memcpy(buffer, out.data(), bytes);
    return bytes;
  }

  long control_event(int fd, unsigned request, void* argument) {
    std::lock_guard lock(mutex_);
    if (!events_.contains(fd)) return fail(EBADF);
    Event& e = *events_[fd];
    if (request == PERF_EVENT_IOC_ID) {
      memcpy(argument, &e.id, sizeof e.id);
      return 0;
    }
    if (request != PERF_EVENT_IOC_ENABLE && request != PERF_EVENT_IOC_DISABLE &&
        request != PERF_EVENT_IOC_RESET)
      return fail(ENOTTY);
    if (request == PERF_EVENT_IOC_DISABLE && bursty_seed()) return 0;  // perf stops, then reads its window.
    e.leader->context->will_change();
    bool whole_group = reinterpret_cast<uintptr_t>(argument) & PERF_IOC_FLAG_GROUP;
    for (Event* target : whole_group ? e.leader->members : std::vector{&e}) {
      if (request == PERF_EVENT_IOC_RESET) {
        target->running_at_reset = target->running_ns();
        target->bursty_count = 0;
      } else if (!is_orphan(*target)) {
        target->on = request == PERF_EVENT_IOC_ENABLE;
        if (target->on) target->failed = false;
      }
    }
    return 0;
  }

  void close_event(int fd) {
    std::lock_guard lock(mutex_);
    if (events_.contains(fd)) forget(fd);
  }

  void close_all() {
    std::lock_guard lock(mutex_);
    while (!events_.empty()) forget(events_.rbegin()->first);
  }

 private:
  Kernel() {
    if (const char* path = getenv("SIM_LOG"))
      log_ = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    atexit([] { get().close_all(); });
    auto unlock = [] { get().mutex_.unlock(); };
    pthread_atfork([] { get().mutex_.lock(); }, unlock, unlock);
  }

  Context& context_of(const Event& e) {
    Context& context = contexts_[{e.pmu, e.host, e.pid}];
    context.pmu = e.pmu;
    return context;
  }

  void forget(int fd) {
    simulated[fd] = false;
    std::unique_ptr<Event> e = std::move(events_.extract(fd).mapped());
    e->leader->context->will_change();
    if (e->opener == getpid()) log_event(log_, "close", *e);
    std::erase(e->leader->members, e.get());
    if (e->leader != e.get()) return;
    e->context->remove(*e);
    for (Event* sibling : e->members) {  // They carry on alone.
      sibling->leader = sibling;
      sibling->failed = is_orphan(*sibling);
      context_of(*sibling).add(*sibling);
    }
  }

  std::mutex mutex_;
  std::map<int, std::unique_ptr<Event>> events_;
  std::map<std::tuple<const Pmu*, int, int>, Context> contexts_;
  u64 last_id_ = 0;
  int log_ = -1;
};

}  // namespace

}  // namespace sim

using namespace sim;

extern "C" {

long syscall(long number, ...) noexcept {
  va_list list;
  va_start(list, number);
  long a[6];
  for (long& argument : a) argument = va_arg(list, long);
  va_end(list);
  if (number != SYS_perf_event_open) return NEXT(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
  return Kernel::get().open_event(reinterpret_cast<perf_event_attr*>(a[0]), a[1], a[2], a[3], a[4]);
}

ssize_t read(int fd, void* buffer, size_t size) {
  return is_simulated(fd) ? Kernel::get().read_event(fd, buffer, size) : NEXT(read)(fd, buffer, size);
}

ssize_t __read_chk(int fd, void* buffer, size_t size, size_t room) {
  if (is_simulated(fd) && size <= room) return Kernel::get().read_event(fd, buffer, size);
  return NEXT(__read_chk)(fd, buffer, size, room);
}

int ioctl(int fd, unsigned long request, ...) noexcept {
  va_list list;
  va_start(list, request);
  void* argument = va_arg(list, void*);
  va_end(list);
  if (is_simulated(fd)) return Kernel::get().control_event(fd, request, argument);
  return NEXT(ioctl)(fd, request, argument);
}

int close(int fd) {
  if (is_simulated(fd)) Kernel::get().close_event(fd);
  return NEXT(close)(fd);
}

}  // extern "C"
