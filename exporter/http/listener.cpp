#include "http/listener.h"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <stdexcept>

#include "base/files.h"
#include "base/text.h"

namespace pmu {
namespace {

std::runtime_error listen_failure(const ListenAddress& address, std::string_view cause) {
  return std::runtime_error(fmt::format("cannot listen on {}: {}", to_text(address), cause));
}

std::string bound_address(const Descriptor& socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getsockname(socket.get(), address, &size);
  getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return to_text({host.data(), static_cast<uint16_t>(parse_unsigned(port.data()).value_or(0))});
}

void set_option(const Descriptor& socket, int level, int name, bool on) {
  const int value = on ? 1 : 0;
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

Listener open_listener(const ListenAddress& address, bool shares_port) {
  const addrinfo hints{.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const char* host = address.host.empty() ? nullptr : address.host.c_str();
  if (const int error = getaddrinfo(host, std::to_string(address.port).c_str(), &hints, &found); error != 0) {
    throw listen_failure(address, gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);

  // As in other exporters, a name means its IPv4 address, and no host means both families on one socket.
  const int preferred_family = host == nullptr ? AF_INET6 : AF_INET;
  std::vector<const addrinfo*> candidates;
  for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
    candidates.insert(entry->ai_family == preferred_family ? candidates.begin() : candidates.end(), entry);
  }
  for (const addrinfo* candidate : candidates) {
    Descriptor socket(::socket(candidate->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (!socket && errno == EAFNOSUPPORT) continue;
    if (!socket) throw listen_failure(address, error_text(errno));
    const bool ipv6 = candidate->ai_family == AF_INET6;
    if (ipv6) set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, shares_port && host != nullptr);
    set_option(socket, SOL_SOCKET, SO_REUSEADDR, true);
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, true);  // Accepted sockets inherit it.
    if (bind(socket.get(), candidate->ai_addr, candidate->ai_addrlen) != 0 ||
        listen(socket.get(), SOMAXCONN) != 0) {
      throw listen_failure(address, error_text(errno));
    }
    std::string bound = bound_address(socket);
    return {.socket = std::move(socket), .ipv6 = ipv6, .address = std::move(bound)};
  }
  throw listen_failure(address, error_text(EAFNOSUPPORT));
}

}  // namespace

std::vector<Listener> open_listeners(const std::vector<ListenAddress>& addresses) {
  std::vector<Listener> listeners;
  listeners.reserve(addresses.size());
  for (const ListenAddress& address : addresses) {
    // [::] takes IPv4 too, unless that would clash with another of the addresses.
    const bool shares_port =
        address.port != 0 && std::ranges::count(addresses, address.port, &ListenAddress::port) > 1;
    listeners.push_back(open_listener(address, shares_port));
  }
  return listeners;
}

}  // namespace pmu
