#include "settings/setup.h"

#include <spdlog/spdlog.h>

#include <filesystem>

#include "base/files.h"
#include "bind/check_selection.h"
#include "settings/config.h"
#include "yaml/document.h"

namespace pmu {
namespace {

std::string find_installed_tables() {
  // The link still names the old path, with " (deleted)" at its end, after an upgrade has replaced the
  // program.
  std::error_code error;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", error);
  for (const std::filesystem::path& prefix : {program.parent_path(), program.parent_path().parent_path()}) {
    std::string tables = prefix / "share/pmu-exporter/arch";
    if (path_exists(tables)) return tables;
  }
  spdlog::warn(
      "no share/pmu-exporter/arch is installed beside {}, so there are no vendor tables; see --path.tables",
      program.string());
  return "";
}

}  // namespace

std::string read_config_text(const Flags& flags) {
  return flags.config_file.empty() ? "" : read_yaml_text(flags.config_file);
}

Job make_job(const Flags& flags, const std::string& config_text) {
  Job job = parse_config(config_text, flags.config_file);
  if (flags.groups) job.selection.groups = read_names(*flags.groups, "--groups");
  job.selection.scope = flags.scope.value_or(job.selection.scope);
  job.selection.interval = flags.interval.value_or(job.selection.interval);
  if (job.cgroups) {
    job.cgroups->cgroupfs = flags.cgroupfs;
    job.cgroups->container_logs = flags.container_logs;
  }
  job.roots = flags.roots;
  job.tables = flags.tables ? *flags.tables : find_installed_tables();
  return job;
}

Setup check_job(Job job) {
  Setup setup{.job = std::move(job)};
  setup.machine = read_machine(setup.job);
  check_selection(setup.job.selection, setup.machine);
  return setup;
}

bool pause_is_asked(const Flags& flags) {
  return !list_folder(flags.pause_folder).empty();
}

}  // namespace pmu
