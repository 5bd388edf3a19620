#pragma once

#include <cstdint>
#include <string_view>

namespace pmu {

enum class Route : uint8_t { metrics, status_page, healthy, ready, unknown };

Route find_route(std::string_view path, std::string_view telemetry_path);

// Probes need no password: a kubelet or a load balancer has none.
bool is_probe(Route route);

// Throws an InputError for a path that no request could reach.
void check_telemetry_path(std::string_view path);

}  // namespace pmu
