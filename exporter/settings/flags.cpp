#include "settings/flags.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/files.h"
#include "base/input_error.h"
#include "base/text.h"
#include "http/http_message.h"
#include "http/listen_address.h"
#include "settings/config.h"

namespace pmu {
namespace {

constexpr const char* kDefaultPauseFolder = "/run/pmu-exporter/pause";

constexpr const char* kIntroduction = R"(Serves the CPU's performance counters to Prometheus.

Usage:
  pmu-exporter [serve]                                  sample and serve
  pmu-exporter once [-- COMMAND...]                     measure one window, or only that command
  pmu-exporter list [groups|metrics|events] [PATTERN]   what this CPU offers
  pmu-exporter explain [NAME...]                        formulas, counter groups, and what is missing and why
  pmu-exporter check-config                             validate the files without opening a counter
  pmu-exporter probe                                    exit 0 if an exporter answers on the listen address
)";

constexpr const char* kExitStatuses = R"(
Flags override the config file. The exit status is 0, 1 for a failure at run time, 2 for bad flags or config,
or that of the measured command.
)";

struct FlagDefinition {
  const char* name;
  const char* value;
  const char* help;
};

constexpr std::array<FlagDefinition, 17> kFlags{{
    {"--config.file", "FILE", "YAML settings; serve reloads them when they change"},
    {"--groups", "NAME,...", "groups and metrics to measure; see 'list'"},
    {"--scope", "SCOPE", "system, socket (default), die, numa_node, l3, core or cpu"},
    {"--interval", "DURATION", "the length of a window (default 15s)"},
    {"--format", "FORMAT", "table (default) or json; for once also prometheus"},
    {"--output", "FILE", "where once, list and explain print (default stdout)"},
    {"--web.listen-address", "HOST:PORT", "may be repeated (default 127.0.0.1:10120)"},
    {"--web.telemetry-path", "PATH", "where the metrics are served (default /metrics)"},
    {"--web.config.file", "FILE", "TLS and basic auth, in exporter-toolkit's format"},
    {"--path.sysfs", "DIR", "(default /sys)"},
    {"--path.procfs", "DIR", "(default /proc)"},
    {"--path.cgroupfs", "DIR", "(default /sys/fs/cgroup)"},
    {"--path.container-logs", "DIR", "the kubelet's links, for pod names (default /var/log/containers)"},
    {"--path.tables", "DIR", "a kernel's tools/perf/pmu-events/arch (default: the installed one)"},
    {"--path.pause-dir", "DIR", "a file here frees the counters (serve: /run/pmu-exporter/pause)"},
    {"--log.level", "LEVEL", "debug, info (default), warn or error"},
    {"--log.format", "FORMAT", "text (default) or json"},
}};

// The flags as text, before they have a meaning.
class CommandLine {
 public:
  explicit CommandLine(const std::vector<std::string>& arguments) {
    parser_.set_help_flag();
    parser_.allow_extras();
    for (const FlagDefinition& flag : kFlags) {
      parser_.add_option(flag.name)->description(flag.help)->type_name(flag.value)->take_all();
    }
    parser_.add_flag("--version")->description("print the version");
    parser_.add_flag("-h,--help")->description("print this page");
    parse(arguments);
  }

  bool has(const std::string& flag) const { return parser_.count(flag) > 0; }
  std::vector<std::string> values(const std::string& flag) const {
    return parser_.get_option(flag)->results();
  }
  // The last one wins, so that a wrapper's flags can be overridden.
  std::string value(const std::string& flag, const std::string& otherwise = "") const {
    return has(flag) ? values(flag).back() : otherwise;
  }
  std::vector<std::string> words() const { return parser_.remaining(); }

  std::string help() const {
    constexpr size_t kFlagColumns = 34;
    CLI::Formatter formatter;
    formatter.column_width(kFlagColumns);
    return kIntroduction + formatter.make_group("Flags", false, parser_.get_options()) + kExitStatuses;
  }

 private:
  void parse(const std::vector<std::string>& arguments) {
    std::vector<std::string> reversed;
    for (const std::string& argument : arguments) {
      reversed.push_back(argument);
      // CLI11 would take the next argument as the value of "--flag=".
      if (argument.starts_with("--") && argument.find('=') == argument.size() - 1) reversed.emplace_back();
    }
    std::ranges::reverse(reversed);
    try {
      parser_.parse(reversed);
    } catch (const CLI::ParseError& error) {
      throw InputError(error.what());
    }
    for (const std::string& word : words()) {
      if (word.starts_with('-')) reject_unknown(word.substr(0, word.find('=')));
    }
    for (const FlagDefinition& flag : kFlags) {
      if (value(flag.name).starts_with("--")) throw InputError(fmt::format("{} needs a value", flag.name));
    }
  }

  [[noreturn]] static void reject_unknown(const std::string& name) {
    std::vector<std::string> known{"--version", "--help"};
    for (const FlagDefinition& flag : kFlags) known.emplace_back(flag.name);
    const std::string suggestion = suggest_spelling(name == "--config" ? "--config.file" : name, known);
    throw InputError(fmt::format("unknown flag '{}'{}; see --help", name, suggestion));
  }

  CLI::App parser_;
};

void read_command(const CommandLine& line, Flags& flags) {
  flags.words = line.words();
  std::string name = "serve";
  if (!flags.words.empty()) {
    name = flags.words.front();
    flags.words.erase(flags.words.begin());
  }
  flags.command = static_cast<Command>(
      choose(name, {"serve", "once", "list", "explain", "check-config", "probe"}, "unknown command"));
  const bool takes_words = flags.command == Command::list || flags.command == Command::explain;
  const bool is_once = flags.command == Command::once;
  if (!takes_words && !flags.words.empty()) {
    throw InputError(
        fmt::format("unexpected argument '{}'{}", flags.words.front(),
                    is_once ? "; a command to measure goes after --, and names in --groups" : ""));
  }
  if (!is_once && !flags.child.empty()) throw InputError("only 'once' takes a command after --");
  if (!is_once && !takes_words && (line.has("--format") || line.has("--output"))) {
    throw InputError(fmt::format("--format and --output are for once, list and explain, not {}", name));
  }
  std::vector<std::string> formats{"table", "json"};
  if (is_once) formats.emplace_back("prometheus");
  flags.format =
      static_cast<Format>(choose(line.value("--format", "table"), formats, "--format: unknown format"));
  flags.output = line.value("--output");
}

void require_folder(const std::string& flag, const std::string& path) {
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) return;
  throw InputError(fmt::format("{}: '{}': {}", flag, path, error ? error.message() : "Not a directory"));
}

void require_tables(const std::string& path) {
  require_folder("--path.tables", path);
  for (const std::string& architecture : list_folder(path)) {
    if (path_exists(std::filesystem::path(path) / architecture / "mapfile.csv")) return;
  }
  throw InputError(fmt::format(
      "--path.tables: '{}' holds no ARCHITECTURE/mapfile.csv; name a kernel's tools/perf/pmu-events/arch",
      path));
}

void read_paths(const CommandLine& line, Flags& flags) {
  const auto read_folder = [&](const std::string& flag, std::string& folder) {
    folder = line.value(flag, folder);
    if (line.has(flag)) require_folder(flag, folder);
  };
  read_folder("--path.sysfs", flags.roots.sysfs);
  read_folder("--path.procfs", flags.roots.procfs);
  read_folder("--path.cgroupfs", flags.cgroupfs);
  read_folder("--path.container-logs", flags.container_logs);

  if (line.has("--path.tables")) flags.tables = line.value("--path.tables");
  if (flags.tables && !flags.tables->empty()) require_tables(*flags.tables);

  // Whoever has paused the service may well want `once` to count.
  flags.pause_folder =
      line.value("--path.pause-dir", flags.command == Command::serve ? kDefaultPauseFolder : "");
  if (path_exists(flags.pause_folder)) require_folder("--path.pause-dir", flags.pause_folder);
}

void check_telemetry_path(std::string_view path) {
  const auto refusal = [path](std::string_view cause) {
    return InputError(fmt::format("--web.telemetry-path '{}': {}", path, cause));
  };
  if (!path.starts_with('/')) throw refusal("it must start with /");
  if (path.find_first_of("?#% \t\r\n") != std::string_view::npos) {
    throw refusal("it cannot hold ?, #, % or white space");
  }
  if (is_probe(path)) throw refusal("that path belongs to a probe");
}

LogSettings read_log_settings(const CommandLine& line, Command command) {
  const std::vector<std::string> levels{"debug", "info", "warn", "error"};
  std::string level = line.value("--log.level", "info");
  if (equal_ignoring_case(level, "warning")) level = "warn";
  LogSettings log{.level = levels[choose(level, levels, "--log.level: unknown level")]};
  if (command == Command::serve) log.style = LogStyle::text;
  const bool as_json =
      choose(line.value("--log.format", "text"), {"text", "json"}, "--log.format: unknown format") == 1;
  if (as_json) log.style = LogStyle::json;
  return log;
}

}  // namespace

Flags parse_flags(const std::vector<std::string>& arguments) {
  const auto separator = std::ranges::find(arguments, "--");
  const CommandLine line({arguments.begin(), separator});
  if (line.has("--help")) return {.command = Command::print_message, .message = line.help()};
  if (line.has("--version")) {
    return {.command = Command::print_message, .message = fmt::format("pmu-exporter {}\n", PMU_VERSION)};
  }

  Flags flags;
  if (separator != arguments.end()) {
    flags.child.assign(separator + 1, arguments.end());
    if (flags.child.empty()) throw InputError("no command follows --");
  }
  read_command(line, flags);
  flags.log = read_log_settings(line, flags.command);

  flags.config_file = line.value("--config.file");
  if (line.has("--groups")) flags.groups = join(line.values("--groups"), ",");
  if (line.has("--scope")) flags.scope = read_scope(line.value("--scope"), "--scope");
  if (line.has("--interval")) flags.interval = read_interval(line.value("--interval"), "--interval");

  // An image sets this, since a flag in its CMD is lost to the user's, and one in its ENTRYPOINT adds to
  // them.
  const char* default_address = std::getenv("PMU_EXPORTER_LISTEN_ADDRESS");
  if (default_address != nullptr && *default_address != '\0') flags.web.listen_addresses = {default_address};
  if (line.has("--web.listen-address")) flags.web.listen_addresses = line.values("--web.listen-address");
  flags.web.telemetry_path = line.value("--web.telemetry-path", flags.web.telemetry_path);
  flags.web.config_file = line.value("--web.config.file");
  if (flags.command == Command::serve || flags.command == Command::check_config) {
    parse_listen_addresses(flags.web.listen_addresses);
    check_telemetry_path(flags.web.telemetry_path);
  }
  read_paths(line, flags);
  return flags;
}

}  // namespace pmu
