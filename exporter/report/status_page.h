#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "report/publication.h"

namespace pmu {

// A whole HTML document, with no script and nothing to fetch. `now` is by boot_clock_now.
std::string render_status_page(const Publication& publication, std::string_view telemetry_path,
                               std::chrono::nanoseconds now);

}  // namespace pmu
