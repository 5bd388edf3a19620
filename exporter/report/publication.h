#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include "model/snapshot.h"

namespace pmu {

// What the rest of the program has handed to the server.
struct Publication {
  SamplerStatus sampler;
  bool reload_successful = true;
  std::optional<bool> web_reload_successful;  // Absent without a web config.
  uint64_t log_lines_dropped = 0;
  uint64_t revision = 0;  // Changes with any other member.

  bool took_config() const { return reload_successful && !sampler.refused_job; }
};

// The state of the service, in the words of the readiness probe and of the status page.
struct Readiness {
  bool is_ready = false;
  std::string_view answer;  // It tells the state and nothing else, since anybody may ask for it.
  std::string_view name;
  std::string_view tone;  // A class of the style sheet.
  std::string_view notice;
};

// Whether the window is too old to be served. `now` is by boot_clock_now.
bool is_stale(const SamplerStatus& sampler, std::chrono::nanoseconds now);

Readiness readiness(const SamplerStatus& sampler, std::chrono::nanoseconds now);

}  // namespace pmu
