#include "host/open_error.h"

#include <fmt/core.h>

#include <cerrno>

#include "base/files.h"

namespace pmu {
namespace {

Unavailable explain_missing_call(const Host& host, bool cpu_wide) {
  // Either may be out of sight in a sandbox, but a kernel without the call has neither.
  const bool kernel_has_it = host.access.paranoid || !host.pmus.empty();
  if (!kernel_has_it) {
    return {Reason::no_pmu,
            "perf_event_open is not there: the kernel lacks CONFIG_PERF_EVENTS, or a sandbox hides it"};
  }
  if (host.access.seccomp_filtered)
    return {Reason::permission, explain_refusal(host.access, ENOSYS, cpu_wide)};
  return {Reason::no_pmu, "the kernel has perf_event_open, but an emulator or a tracer does not pass it on"};
}

std::string likely_cause(const Host& host, int error) {
  if (error == ENODEV) return "; its CPU or its PMU has gone offline";
  if (error == ESRCH) return "; the process has ended";
  if (error == E2BIG) return "; the kernel is older than one of its terms";
  return host.identity.virtual_machine ? "; the hypervisor may withhold it" : "";
}

}  // namespace

Unavailable explain_error(const Host& host, std::string_view event, int error, bool cpu_wide) {
  switch (const Reason reason = reason_of_error(error)) {
    case Reason::permission:
      return {reason, explain_refusal(host.access, error, cpu_wide)};
    case Reason::not_scheduled:
      return {reason, fmt::format("{} never gets a counter: another tool or the hypervisor holds it", event)};
    case Reason::limit:
      return {reason, fmt::format("{} cannot be opened: {}", event, error_text(error))};
    case Reason::no_pmu:
      return explain_missing_call(host, cpu_wide);
    default:
      return {reason, fmt::format("the kernel refuses {}: {}{}", event, error_text(error),
                                  likely_cause(host, error))};
  }
}

}  // namespace pmu
