#include "host/access.h"

#include <fmt/core.h>
#include <linux/capability.h>

#include <cerrno>
#include <cstdint>

#include "base/files.h"
#include "base/text.h"

namespace pmu {
namespace {

constexpr std::string_view kGrantPerfmon =
    "grant CAP_PERFMON (sudo setcap cap_perfmon=p on the program; systemd: AmbientCapabilities=CAP_PERFMON; "
    "Docker: --cap-add=PERFMON; Kubernetes: capabilities.add: [PERFMON], which reaches a user who is not "
    "root only through that setcap)";

std::string_view status_field(std::string_view status, std::string_view name) {
  for (const std::string_view line : split(status, '\n')) {
    if (line.starts_with(name)) return trim(line.substr(name.size()));
  }
  return {};
}

std::string set_paranoid(int level) {
  return fmt::format("run 'sudo sysctl -w kernel.perf_event_paranoid={}' on the host", level);
}

std::string explain_seccomp(bool capable) {
  const std::string allow =
      "allow that call (systemd: SystemCallFilter=perf_event_open; containers: a seccomp profile that lists "
      "it)";
  if (capable) return "a seccomp filter blocks perf_event_open; " + allow;
  return fmt::format(
      "a seccomp filter blocks perf_event_open, as Docker's and containerd's do without CAP_PERFMON; {}, and "
      "if it is still refused, {}",
      kGrantPerfmon, allow);
}

std::string explain_locked_level(const Access& access, bool cpu_wide) {
  const std::string cause = fmt::format(
      "kernel.perf_event_paranoid is {}, at which Debian's and Ubuntu's kernels accept only CAP_SYS_ADMIN",
      *access.paranoid);
  const bool needs_perfmon = cpu_wide && !access.has_perfmon;
  return fmt::format(
      "{}; either {}{}, or grant CAP_SYS_ADMIN, and then restart (for the systemd service, "
      "pmu-exporter-access does either; the Helm chart has sysAdmin=true)",
      cause, set_paranoid(2), needs_perfmon ? fmt::format(" and {}", kGrantPerfmon) : "");
}

}  // namespace

Access read_access(const Roots& roots) {
  // This process's own state comes from its own /proc, whatever stands for the host's.
  const std::string status = read_value("/proc/self/status");
  const uint64_t effective = parse_unsigned("0x" + std::string(status_field(status, "CapEff:"))).value_or(0);
  const auto has = [&](int capability) { return ((effective >> capability) & 1U) != 0; };
  // Only the first user namespace maps every id to itself. A kernel without user namespaces has no map.
  const std::string id_map = read_value("/proc/self/uid_map");
  const bool maps_every_id = split(id_map, ' ') == std::vector<std::string_view>{"0", "0", "4294967295"};

  Access access{
      .has_perfmon = has(CAP_PERFMON),
      .has_sys_admin = has(CAP_SYS_ADMIN),
      .has_bpf = has(CAP_BPF),
      .seccomp_filtered = status_field(status, "Seccomp:") == "2",
      .in_user_namespace = path_exists("/proc/self/uid_map") && !maps_every_id,
  };
  const std::optional<double> level =
      parse_double(read_value(roots.procfs + "/sys/kernel/perf_event_paranoid"));
  if (level && *level >= INT32_MIN && *level <= INT32_MAX) access.paranoid = static_cast<int>(*level);
  return access;
}

std::string explain_refusal(const Access& access, int error, bool cpu_wide) {
  const bool capable = access.has_perfmon || access.has_sys_admin;
  // The highest level at which anyone may count whole CPUs, or a command together with its time in the
  // kernel.
  const int open_level = cpu_wide ? 0 : 1;
  const bool level_refuses = access.paranoid.value_or(2) > open_level;
  const std::string level = access.paranoid ? std::to_string(*access.paranoid) : "unknown";

  // The kernel's own checks answer EACCES; a filter answers before them. Podman's feigns ENOSYS.
  if (error != EACCES && access.seccomp_filtered) return explain_seccomp(capable);
  if (access.in_user_namespace && level_refuses) {
    return fmt::format(
        "it runs in a user namespace (a rootless container, PrivateUsers= or hostUsers: false), where "
        "capabilities don't count, and kernel.perf_event_paranoid is {}; run it outside one, or {}",
        level, set_paranoid(open_level));
  }
  if (access.paranoid >= kLockedParanoidLevel && !access.has_sys_admin) {
    return explain_locked_level(access, cpu_wide);
  }
  if (!capable && level_refuses) {
    return fmt::format("it lacks CAP_PERFMON and kernel.perf_event_paranoid is {}; {}, or {}", level,
                       kGrantPerfmon, set_paranoid(open_level));
  }
  if (!capable) {
    return fmt::format("the kernel refuses this event whatever the paranoid level ({}); {}",
                       error_text(error), kGrantPerfmon);
  }
  return fmt::format(
      "the kernel refused it ({}) though the capabilities suffice; look for an SELinux, AppArmor or lockdown "
      "denial in the kernel's log, or for a hypervisor that withholds the counter{}",
      error_text(error), access.seccomp_filtered ? "; its seccomp filter may also answer so" : "");
}

}  // namespace pmu
