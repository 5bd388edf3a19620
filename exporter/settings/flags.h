#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "host/roots.h"
#include "host/topology.h"
#include "process/log.h"
#include "workloads/settings.h"

namespace pmu {

enum class Command : uint8_t { serve, once, list, explain, check_config, probe, print_message };

enum class Format : uint8_t { table, json, prometheus };

struct WebSettings {
  std::vector<std::string> listen_addresses{"127.0.0.1:10120"};
  std::string telemetry_path = "/metrics";
  std::string config_file;  // TLS and basic auth, in exporter-toolkit's format; empty for neither.
};

// The command line.
struct Flags {
  Command command = Command::serve;
  std::string message;             // The help or the version, for Command::print_message.
  std::vector<std::string> words;  // What follows `list` or `explain`.
  std::vector<std::string> child;  // What follows `once --`.
  Format format = Format::table;
  std::string output;

  std::string config_file;
  std::optional<std::string> groups;
  std::optional<Scope> scope;
  std::optional<std::chrono::nanoseconds> interval;

  WebSettings web;
  Roots roots;
  std::string cgroupfs = CgroupSettings().cgroupfs;
  std::string container_logs = CgroupSettings().container_logs;
  std::optional<std::string> tables;  // Unset for the installed ones, empty for none.
  std::string pause_folder;           // Empty for none.
  LogSettings log;
};

// `arguments` leave out the program's name. Throws an InputError, also for a `--path.*` that is no folder.
Flags parse_flags(const std::vector<std::string>& arguments);

}  // namespace pmu
