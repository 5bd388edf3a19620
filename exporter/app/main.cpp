#include <spdlog/spdlog.h>

#include <exception>

#include "app/commands.h"
#include "base/input_error.h"
#include "process/log.h"
#include "process/output.h"
#include "settings/flags.h"

namespace pmu {
namespace {

constexpr int kFailure = 1;
constexpr int kBadInput = 2;

int run(const Flags& flags) {
  start_logging(flags.log);
  switch (flags.command) {
    case Command::serve:
      return run_serve(flags);
    case Command::once:
      return run_once(flags);
    case Command::list:
      return run_list(flags);
    case Command::explain:
      return run_explain(flags);
    case Command::check_config:
      return run_check_config(flags);
    case Command::probe:
      return run_probe(flags);
    case Command::print_message:
      break;
  }
  Output().write(flags.message);
  return 0;
}

}  // namespace
}  // namespace pmu

int main(int count, char** arguments) {
  try {
    pmu::reserve_standard_descriptors();
    pmu::start_logging({});
    return pmu::run(pmu::parse_flags({arguments + 1, arguments + count}));
  } catch (const pmu::InputError& error) {
    spdlog::error("{}", error.what());
    return pmu::kBadInput;
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
    return pmu::kFailure;
  }
}
