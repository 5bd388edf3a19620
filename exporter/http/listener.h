#pragma once

#include <string>
#include <vector>

#include "base/descriptor.h"
#include "http/listen_address.h"

namespace pmu {

struct Listener {
  Descriptor socket;
  bool ipv6 = false;
  std::string address;  // As bound, with the port that the kernel chose for port 0.
};

// Throws std::runtime_error with the address and the cause.
std::vector<Listener> open_listeners(const std::vector<ListenAddress>& addresses);

}  // namespace pmu
