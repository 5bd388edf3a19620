// Stands in for the calls that count CPUs or bind to them. Affinity is remembered per thread, never applied.
#include <pthread.h>
#include <sched.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "interpose.h"
#include "machine.h"

namespace sim {
namespace {

thread_local cpu_set_t affinity;  // Empty until set, which stands for every online CPU.

int set_affinity(bool own, size_t size, const cpu_set_t* wanted) {
  cpu_set_t allowed{};
  for (auto [cpu, socket] : machine().socket)
    if (CPU_ISSET_S(cpu, size, wanted)) CPU_SET(cpu, &allowed);
  if (!CPU_COUNT(&allowed)) return EINVAL;
  if (own) affinity = allowed;
  return 0;
}

int get_affinity(bool own, size_t size, cpu_set_t* result) {
  if (size * 8 < size_t(machine().possible)) return EINVAL;
  CPU_ZERO_S(size, result);
  bool restricted = own && CPU_COUNT(&affinity);
  for (auto [cpu, socket] : machine().socket)
    if (!restricted || CPU_ISSET(cpu, &affinity)) CPU_SET_S(cpu, size, result);
  return 0;
}

}  // namespace

}  // namespace sim

using namespace sim;

extern "C" {

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t* set) noexcept {
  int error = set_affinity(!pid || pid == gettid(), size, set);
  return error ? fail(error) : 0;
}

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t* set) noexcept {
  int error = get_affinity(!pid || pid == gettid(), size, set);
  return error ? fail(error) : 0;
}

int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t* set) noexcept {
  return set_affinity(pthread_equal(thread, pthread_self()), size, set);
}

int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t* set) noexcept {
  return get_affinity(pthread_equal(thread, pthread_self()), size, set);
}

int sched_getcpu() noexcept {
  for (auto [cpu, socket] : machine().socket)
    if (CPU_ISSET(cpu, &affinity)) return cpu;
  return machine().socket.begin()->first;
}

int get_nprocs() noexcept {
  return machine().socket.size();
}
int get_nprocs_conf() noexcept {
  return machine().possible;
}

long sysconf(int name) noexcept {
  if (name == _SC_NPROCESSORS_ONLN) return get_nprocs();
  return name == _SC_NPROCESSORS_CONF ? get_nprocs_conf() : NEXT(sysconf)(name);
}

}  // extern "C"
