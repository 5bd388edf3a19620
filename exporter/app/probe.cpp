#include <fmt/core.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <array>
#include <cerrno>
#include <memory>
#include <stdexcept>

#include "app/commands.h"
#include "base/descriptor.h"
#include "base/files.h"
#include "http/listen_address.h"

namespace pmu {
namespace {

constexpr timeval kTimeout{.tv_sec = 3};

[[noreturn]] void fail(const std::string& address, std::string_view cause) {
  throw std::runtime_error(fmt::format("no healthy exporter at {}: {}", address, cause));
}

Descriptor connect_to(const std::string& address) {
  const ListenAddress parsed = parse_listen_address(address);
  // With no host, getaddrinfo gives the loopback addresses.
  const bool any_host = parsed.host.empty() || parsed.host == "0.0.0.0" || parsed.host == "::";
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int failure = getaddrinfo(any_host ? nullptr : parsed.host.c_str(),
                                  std::to_string(parsed.port).c_str(), &hints, &first);
  if (failure != 0) fail(address, gai_strerror(failure));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> candidates(first, freeaddrinfo);

  int error = 0;
  for (const addrinfo* candidate = first; candidate != nullptr; candidate = candidate->ai_next) {
    Descriptor connection(socket(candidate->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &kTimeout, sizeof kTimeout);
    setsockopt(connection.get(), SOL_SOCKET, SO_RCVTIMEO, &kTimeout, sizeof kTimeout);
    if (connect(connection.get(), candidate->ai_addr, candidate->ai_addrlen) == 0) return connection;
    error = errno == EINPROGRESS ? ETIMEDOUT : errno;
  }
  fail(address, error_text(error));
}

}  // namespace

// A health check has no certificate and may not know that the port speaks TLS. Such a port shows that it is
// alive by turning the plain request down: it hangs up, or answers with an alert or a 400.
int run_probe(const Flags& flags) {
  constexpr std::string_view kRequest =
      "GET /-/healthy HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n";
  const std::string& address = flags.web.listen_addresses.front();
  const Descriptor connection = connect_to(address);
  send(connection.get(), kRequest.data(), kRequest.size(), MSG_NOSIGNAL);

  std::array<char, std::string_view("HTTP/1.1 200").size()> start{};
  const ssize_t size = recv(connection.get(), start.data(), start.size(), MSG_WAITALL);
  if (size < 0 && errno != ECONNRESET) fail(address, error_text(errno == EAGAIN ? ETIMEDOUT : errno));
  const std::string_view status_line(start.data(), start.size());
  if (status_line.starts_with("HTTP/") && !status_line.ends_with("200") && !status_line.ends_with("400")) {
    fail(address, fmt::format("it answered {}", status_line));
  }
  return 0;
}

}  // namespace pmu
