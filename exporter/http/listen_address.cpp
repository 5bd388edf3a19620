#include "http/listen_address.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/input_error.h"
#include "base/text.h"

namespace pmu {

std::string to_text(const ListenAddress& address) {
  const bool ipv6 = address.host.find(':') != std::string::npos;
  return fmt::format(fmt::runtime(ipv6 ? "[{}]:{}" : "{}:{}"), address.host, address.port);
}

ListenAddress parse_listen_address(std::string_view text) {
  text = trim(text);
  const auto refusal = [text](std::string_view cause) {
    return InputError(fmt::format(
        "--web.listen-address '{}': {}; write it like 127.0.0.1:10120, [::1]:10120 or :10120", text, cause));
  };
  if (text.find('/') != std::string_view::npos) throw refusal("it takes no scheme or path");
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || text.ends_with(']')) throw refusal("it has no colon and port");
  const auto port = parse_unsigned(text.substr(colon + 1));
  if (!port || *port > std::numeric_limits<uint16_t>::max()) {
    throw refusal("the port is not a number from 0 to 65535");
  }
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find_first_of(":[]") != std::string_view::npos) {
    throw refusal("an IPv6 address goes in brackets");
  }
  return {.host = std::string(host), .port = static_cast<uint16_t>(*port)};
}

std::vector<ListenAddress> parse_listen_addresses(const std::vector<std::string>& texts) {
  if (texts.empty() || texts.size() > kMostListenAddresses) {
    throw InputError(fmt::format("--web.listen-address: give from 1 to {} addresses", kMostListenAddresses));
  }
  std::vector<ListenAddress> addresses;
  for (const std::string& text : texts) {
    ListenAddress address = parse_listen_address(text);
    if (address.port == 0 || std::ranges::count(addresses, address) == 0)
      addresses.push_back(std::move(address));
  }
  return addresses;
}

}  // namespace pmu
