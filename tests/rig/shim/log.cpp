#include "log.h"

#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <tuple>

namespace sim {

void log_event(int file, const char* op, const Event& e, int error) {
  if (file < 0) return;
  const perf_event_attr& a = e.attr;
  char line[1024];
  int n = snprintf(line, sizeof line,
                   R"({"op":"%s","pid":%d,"pmu":"%s","type":%u,"config":"0x%llx","config1":"0x%llx",)"
                   R"("config2":"0x%llx","exclude_user":%d,"exclude_kernel":%d,"exclude_hv":%d,)"
                   R"("exclude_idle":%d,"exclude_host":%d,"exclude_guest":%d,"pinned":%d,"cpu":%d,)",
                   op, e.opener, e.pmu ? e.pmu->name.c_str() : "", a.type, u64(a.config), u64(a.config1),
                   u64(a.config2), int(a.exclude_user), int(a.exclude_kernel), int(a.exclude_hv),
                   int(a.exclude_idle), int(a.exclude_host), int(a.exclude_guest), int(a.pinned), e.cpu);
  if (error) {
    n += snprintf(line + n, sizeof line - n, R"("errno":"%s")", strerrorname_np(error));
  } else {
    n += snprintf(line + n, sizeof line - n,
                  R"("id":%llu,"leader":%llu,"core":%d,"stray_bits":%d,"rate":%llu,)"
                  R"("identity":"%s/0x%llx/0x%llx/0x%llx/%s%s")",
                  e.id, e.first_leader, e.pmu->core(), e.stray_bits, e.rate, e.pmu->kind.c_str(), e.config[0],
                  e.config[1], e.config[2], a.exclude_user ? "" : "u", a.exclude_kernel ? "" : "k");
  }
  if (!strcmp(op, "close")) {
    // Printed as two integers, since the decimal point depends on the locale.
    u64 millionths = e.enabled ? std::llround(1e6L * e.running / e.enabled) : 0;
    n += snprintf(line + n, sizeof line - n, R"(,"enabled_ns":%llu,"running_ns":%llu,"share":%llu.%06llu)",
                  e.enabled, e.running_ns(), millionths / 1'000'000, millionths % 1'000'000);
  }
  n += snprintf(line + n, sizeof line - n, "}\n");
  std::ignore = write(file, line, n);
}

}  // namespace sim
