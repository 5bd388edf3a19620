#include "host/open_error.h"

#include <doctest/doctest.h>

#include <cerrno>

#include "messages.h"

namespace pmu {
namespace {

using test::Containing;

TEST_CASE("ENOSYS is a filter's answer only where the kernel has the call") {
  const auto explain = [](const Access& access) {
    return explain_error({.access = access}, "cycles", ENOSYS, true);
  };
  CHECK(explain({.paranoid = 2, .seccomp_filtered = true}).reason == Reason::permission);
  CHECK(explain({.seccomp_filtered = true}).reason == Reason::no_pmu);
  CHECK(explain({.seccomp_filtered = true}).detail == Containing("CONFIG_PERF_EVENTS"));
  CHECK(explain({.paranoid = 2}).detail == Containing("emulator"));
}

TEST_CASE("only a guest's refusal is laid to the hypervisor, and not that of a CPU that has gone") {
  const Host guest{.identity = {.virtual_machine = true}};
  CHECK(explain_error(guest, "cycles", EINVAL, true).detail == Containing("hypervisor"));
  CHECK(explain_error({}, "cycles", EINVAL, true).detail != Containing("hypervisor"));
  CHECK(explain_error(guest, "cycles", ENODEV, true).detail == Containing("offline"));
}

}  // namespace
}  // namespace pmu
