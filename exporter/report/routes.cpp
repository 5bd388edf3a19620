#include "report/routes.h"

#include <fmt/core.h>

#include "base/input_error.h"

namespace pmu {

Route find_route(std::string_view path, std::string_view telemetry_path) {
  if (path == "/-/healthy") return Route::healthy;
  if (path == "/-/ready") return Route::ready;
  if (path == telemetry_path) return Route::metrics;
  return path == "/" ? Route::status_page : Route::unknown;
}

bool is_probe(Route route) {
  return route == Route::healthy || route == Route::ready;
}

void check_telemetry_path(std::string_view path) {
  const auto refusal = [path](std::string_view cause) {
    return InputError(fmt::format("--web.telemetry-path '{}': {}", path, cause));
  };
  if (!path.starts_with('/')) throw refusal("it must start with /");
  if (path.find_first_of("?#% \t\r\n") != std::string_view::npos) {
    throw refusal("it cannot hold ?, #, % or white space");
  }
  if (is_probe(find_route(path, path))) throw refusal("that path belongs to a probe");
}

}  // namespace pmu
