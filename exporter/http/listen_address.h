#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pmu {

inline constexpr size_t kMostListenAddresses = 16;

struct ListenAddress {
  std::string host;  // A name, an IP address without brackets, or empty for all addresses.
  uint16_t port = 0;

  bool operator==(const ListenAddress&) const = default;
};

// Reads HOST:PORT, [IPV6]:PORT and :PORT. Throws an InputError.
ListenAddress parse_listen_address(std::string_view text);

// Drops repeats.
std::vector<ListenAddress> parse_listen_addresses(const std::vector<std::string>& texts);

std::string to_text(const ListenAddress& address);

}  // namespace pmu
