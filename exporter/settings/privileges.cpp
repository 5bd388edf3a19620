#include "settings/privileges.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/descriptor.h"
#include "http/listen_address.h"

namespace pmu {
namespace {

bool is_forbidden(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return !file && errno == EACCES;
}

bool meets_private_files(const Flags& flags, const Setup& setup) {
  const Job& job = setup.job;
  std::vector<std::string> paths{job.tables, job.roots.sysfs, job.roots.procfs, flags.pause_folder};
  if (!flags.config_file.empty())
    paths.insert(paths.end(),
                 {flags.config_file, ("." / std::filesystem::path(flags.config_file)).parent_path()});
  if (job.cgroups) paths.insert(paths.end(), {job.cgroups->cgroupfs, job.cgroups->container_logs});
  if (std::ranges::any_of(paths, is_forbidden)) return true;
  return !tracepoints_named(job.selection).empty() &&
         find_tracepoints(job.roots, "sched:sched_switch").error == EACCES;
}

Needs find_needs(const Flags& flags, const Setup& setup) {
  constexpr int kFirstOpenPort = 1024;
  const auto has_low_port = [](const std::string& address) {
    const int port = parse_listen_address(address).port;
    return port > 0 && port < kFirstOpenPort;
  };
  return {.paranoid = setup.machine.host.access.paranoid,
          .bpf = setup.job.cgroups && setup.job.cgroups->mode != CgroupMode::kernel,
          .private_files = with_own_file_rights([&] { return meets_private_files(flags, setup); }),
          .low_port = std::ranges::any_of(flags.web.listen_addresses, has_low_port)};
}

}  // namespace

Privileges::Privileges(const Flags& flags, const Setup& setup, const std::vector<std::string>& web_files)
    : granted_(permitted_capabilities()) {
  Needs needs = find_needs(flags, setup);
  if (with_own_file_rights([&] { return std::ranges::any_of(web_files, is_forbidden); }))
    needs.private_files = true;
  kept_ = choose_capabilities(needs, granted_);
  keep_only_capabilities(kept_);
}

Capabilities Privileges::missing_for(const Flags& flags, const Setup& setup) const {
  return choose_capabilities(find_needs(flags, setup), granted_) & ~kept_;
}

Capabilities Privileges::missing_to_read(const std::string& path) const {
  return choose_capabilities({.private_files = is_forbidden(path)}, granted_) & ~kept_;
}

}  // namespace pmu
