#include "process/service_manager.h"

#include <doctest/doctest.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstdlib>

#include "base/descriptor.h"
#include "scratch_tree.h"

namespace pmu::test {
namespace {

using namespace std::chrono_literals;

TEST_CASE("the watchdog's period outlasts the old windows for as long as a refused reload leaves them") {
  const ScratchTree tree;
  const std::string path = std::string(tree.root()) + "/notify";
  const Descriptor systemd(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  REQUIRE(bind(systemd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
  const auto next_message = [&] {
    std::array<char, 100> text{};
    recv(systemd.get(), text.data(), text.size() - 1, 0);
    return std::string(text.data());
  };
  setenv("NOTIFY_SOCKET", path.c_str(), 1);
  setenv("WATCHDOG_USEC", "5000000", 1);

  ServiceManager manager;
  manager.feed_watchdog(180s);
  CHECK(next_message() == "WATCHDOG=1\nWATCHDOG_USEC=190000000");
  manager.ready(1s);
  CHECK(next_message() == "READY=1\nWATCHDOG_USEC=190000000");
  manager.feed_watchdog(0s);
  CHECK(next_message() == "WATCHDOG=1\nWATCHDOG_USEC=13000000");
  manager.feed_watchdog(0s);
  CHECK(next_message() == "WATCHDOG=1");

  unsetenv("NOTIFY_SOCKET");
  unsetenv("WATCHDOG_USEC");
}

}  // namespace
}  // namespace pmu::test
