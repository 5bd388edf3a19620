#pragma once

#include <string>
#include <vector>

namespace pmu {

// The most descriptors that the server ever holds.
inline constexpr size_t kWebDescriptors = 160;

struct WebSettings {
  std::vector<std::string> listen_addresses{"127.0.0.1:10120"};
  std::string telemetry_path = "/metrics";
  std::string config_file;  // TLS and basic auth, in exporter-toolkit's format; empty for neither.
  size_t descriptor_budget = kWebDescriptors;  // A lower one allows fewer connections.
};

}  // namespace pmu
