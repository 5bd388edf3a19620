// Affects only a program called "perf", which looks past SYSFS_PATH and rounds what it prints.
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "interpose.h"
#include "machine.h"

#ifdef __x86_64__
#include <asm/prctl.h>
#include <cpuid.h>
#endif

namespace sim {
namespace {

bool is_perf() {
  return !strcmp(program_invocation_short_name, "perf");
}

const char* with_all_digits(const char* format) {
  bool metric = is_perf() && !strcmp(format, R"("metric-value" : "%f", )");
  return metric ? R"("metric-value" : "%.17g", )" : format;
}

#ifdef __x86_64__
// perf takes #system_tsc_freq from the CPUID instruction, so make that fault and answer it here.
void answer_cpuid(int, siginfo_t* info, void* context) {
  greg_t* r = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  if (info->si_code != SI_KERNEL || memcmp(reinterpret_cast<void*>(r[REG_RIP]), "\x0f\xa2", 2) != 0) {
    signal(SIGSEGV, SIG_DFL);  // A genuine crash: let it happen again.
    return;
  }
  unsigned leaf = r[REG_RAX], a, b, c, d;
  NEXT(syscall)(SYS_arch_prctl, ARCH_SET_CPUID, 1);
  __cpuid_count(leaf, r[REG_RCX], a, b, c, d);
  NEXT(syscall)(SYS_arch_prctl, ARCH_SET_CPUID, 0);
  if (const char* vendor = machine().vendor.c_str(); leaf == 0 && strlen(vendor) == 12) {
    a = std::max(a, 0x15U);
    memcpy(&b, vendor, 4), memcpy(&d, vendor + 4, 4), memcpy(&c, vendor + 8, 4);
  } else if (leaf == 0x15) {
    a = 1, b = 100, c = machine().tsc_hz / 100;
  }
  r[REG_RAX] = a, r[REG_RBX] = b, r[REG_RCX] = c, r[REG_RDX] = d;
  r[REG_RIP] += 2;
}

__attribute__((constructor)) void trap_cpuid() {
  if (!is_perf()) return;
  machine();
  struct sigaction action{};
  action.sa_sigaction = answer_cpuid;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
  if (NEXT(syscall)(SYS_arch_prctl, ARCH_SET_CPUID, 0))
    fputs("simulate: this host cannot trap CPUID, so #system_tsc_freq is the host's\n", stderr);
}
#endif

}  // namespace

}  // namespace sim

using namespace sim;

extern "C" {

FILE* fopen64(const char* path, const char* mode) {
  if (is_perf() && !strcmp(path, "/sys/devices/system/cpu/online"))
    return NEXT(fopen64)((getenv("SIM_SYSFS") + std::string(path + strlen("/sys"))).c_str(), mode);
  return NEXT(fopen64)(path, mode);
}

int fprintf(FILE* file, const char* format, ...) {
  va_list list;
  va_start(list, format);
  int n = vfprintf(file, with_all_digits(format), list);
  va_end(list);
  return n;
}

int __vfprintf_chk(FILE* file, int flag, const char* format, va_list list);

int __fprintf_chk(FILE* file, int flag, const char* format, ...) {
  va_list list;
  va_start(list, format);
  int n = __vfprintf_chk(file, flag, with_all_digits(format), list);
  va_end(list);
  return n;
}

// With a manual clock, `perf stat --timeout MS` measures exactly MS and returns at once.
int clock_gettime(clockid_t id, timespec* t) noexcept {
  if (id != CLOCK_MONOTONIC || !is_perf() || !manual_clock()) return NEXT(clock_gettime)(id, t);
  *t = {time_t(now() / kSecond), long(now() % kSecond)};
  return 0;
}

int poll(pollfd* fds, nfds_t count, int timeout_ms) {
  if (count || timeout_ms <= 0 || !is_perf() || !manual_clock()) return NEXT(poll)(fds, count, timeout_ms);
  *manual_clock() += timeout_ms * (kSecond / 1000);
  return 0;
}

}  // extern "C"
