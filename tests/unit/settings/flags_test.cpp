#include "settings/flags.h"

#include <doctest/doctest.h>

#include "messages.h"
#include "scratch_tree.h"

namespace pmu {
namespace {

using namespace std::chrono_literals;
using test::Containing;
using Words = std::vector<std::string>;

std::string error_of(const Words& arguments) {
  return test::input_error_of([&] { parse_flags(arguments); });
}

TEST_CASE("with no arguments it serves on loopback") {
  const Flags flags = parse_flags({});
  CHECK(flags.command == Command::serve);
  CHECK(flags.web.listen_addresses == Words{"127.0.0.1:10120"});
  CHECK(flags.pause_folder == "/run/pmu-exporter/pause");
  CHECK_FALSE(flags.groups);
  CHECK(parse_flags({"once"}).pause_folder.empty());
}

TEST_CASE("flags take either form, on either side of the command") {
  const Flags flags = parse_flags({"--scope", "CPU", "--groups=a,b", "explain", "x", "--groups", "c", "y",
                                   "--interval=1s", "--interval=2s", "--format=JSON", "--log.format=json",
                                   "--web.listen-address", "[::1]:1", "--web.listen-address=:2"});
  CHECK(flags.command == Command::explain);
  CHECK(flags.words == Words{"x", "y"});
  CHECK(flags.scope == Scope::cpu);
  CHECK(flags.groups == "a,b,c");
  CHECK(flags.interval == 2s);
  CHECK(flags.format == Format::json);
  CHECK(flags.log.style == LogStyle::json);
  CHECK(flags.web.listen_addresses == Words{"[::1]:1", ":2"});
}

TEST_CASE("an empty value does not swallow the next argument") {
  const Flags flags = parse_flags({"--groups=", "once", "--path.tables="});
  CHECK(flags.command == Command::once);
  CHECK(flags.groups == "");
  CHECK(flags.tables == "");
}

TEST_CASE("all that follows -- belongs to the measured command") {
  CHECK(parse_flags({"once", "--", "ls", "--help", "--", "-l"}).child == Words{"ls", "--help", "--", "-l"});
}

TEST_CASE("help and version need nothing else to be right") {
  CHECK(parse_flags({"once", "--scope=x", "-h"}).message == Containing("--web.listen-address HOST:PORT"));
  CHECK(parse_flags({"--version"}).message.starts_with("pmu-exporter "));
}

TEST_CASE("a mistake in the flags is named") {
  CHECK(error_of({"--intervall=1s"}) ==
        Containing("unknown flag '--intervall' (did you mean '--interval'?)"));
  CHECK(error_of({"--config", "a"}) == Containing("did you mean '--config.file'"));
  CHECK(error_of({"-config.file=a"}) == Containing("did you mean '--config.file'"));
  CHECK(error_of({"lsit"}) == Containing("unknown command 'lsit' (did you mean 'list'?)"));
  CHECK(error_of({"--interval"}) == Containing("--interval"));
  CHECK(error_of({"--groups", "--scope=cpu"}) == Containing("--groups needs a value"));
  CHECK(error_of({"--interval=5"}) == Containing("--interval: the interval must be a time with its unit"));
  CHECK(error_of({"--log.level=loud"}) == Containing("debug, info, warn, error"));
  CHECK(error_of({"once", "ls"}) == Containing("goes after --"));
  CHECK(error_of({"once", "--"}) == Containing("no command follows"));
  CHECK(error_of({"serve", "--", "ls"}) == Containing("only 'once'"));
  CHECK(error_of({"--format=json"}) == Containing("not serve"));
  CHECK(error_of({"list", "--format=prometheus"}) == Containing("the choices are table, json"));
}

TEST_CASE("a path that is given must be a folder, but the pause folder may come later") {
  const test::ScratchTree tree;
  tree.write("arch/x86/mapfile.csv", "");
  for (const std::string flag : {"sysfs", "procfs", "cgroupfs", "container-logs", "tables"}) {
    CHECK(error_of({"--path." + flag, tree.path("arch")}).empty());
    CHECK(error_of({"--path." + flag, tree.path("absent")}) == Containing("No such file"));
    CHECK(error_of({"--path." + flag, tree.path("arch/x86/mapfile.csv")}) == Containing("Not a directory"));
  }
  CHECK(error_of({"--path.tables", tree.path("arch/x86")}) == Containing("pmu-events/arch"));
  CHECK(error_of({"--path.pause-dir", tree.path("absent")}).empty());
  CHECK(error_of({"--path.pause-dir", tree.path("arch/x86/mapfile.csv")}) == Containing("Not a directory"));
}

TEST_CASE("a telemetry path that no request could reach is refused") {
  CHECK(error_of({"--web.telemetry-path=metrics"}) == Containing("must start with /"));
  CHECK(error_of({"--web.telemetry-path=/a?b"}) == Containing("cannot hold"));
  CHECK(error_of({"--web.telemetry-path=/-/ready"}) == Containing("probe"));
}

}  // namespace
}  // namespace pmu
