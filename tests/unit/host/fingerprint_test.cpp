#include "host/fingerprint.h"

#include <doctest/doctest.h>

#include "scratch_tree.h"

namespace pmu {
namespace {

struct Files : test::ScratchTree {
  Files() {
    write("sys/bus/event_source/devices/cpu/type", "4\n");
    write("sys/devices/system/cpu/online", "0-3\n");
    write("proc/sys/kernel/nmi_watchdog", "0\n");
  }

  Roots roots() const { return {.sysfs = path("sys"), .procfs = path("proc")}; }
};

TEST_CASE_FIXTURE(Files, "CPUs and PMUs are read again after a uevent, and not before") {
  write("sys/kernel/uevent_seqnum", "99\n");
  FingerprintCache cache(roots());
  const std::string before = cache.current();
  CHECK(before == read_host_fingerprint(roots()));

  SUBCASE("a CPU") {
    write("sys/devices/system/cpu/online", "0-4\n");
  }
  SUBCASE("a PMU") {
    write("sys/bus/event_source/devices/amd_l3/type", "9\n");
  }
  CHECK(cache.current() == before);
  write("sys/kernel/uevent_seqnum", "100\n");
  CHECK(cache.current() != before);
  CHECK(cache.current() == read_host_fingerprint(roots()));
}

TEST_CASE_FIXTURE(Files, "the watchdog sends no uevent, and is noticed all the same") {
  write("sys/kernel/uevent_seqnum", "99\n");
  FingerprintCache cache(roots());
  const std::string before = cache.current();
  write("proc/sys/kernel/nmi_watchdog", "1\n");
  CHECK(cache.current() != before);
}

TEST_CASE_FIXTURE(Files, "where uevents cannot be seen, nothing is cached") {
  FingerprintCache cache(roots());
  const std::string before = cache.current();
  write("sys/devices/system/cpu/online", "0-2\n");
  CHECK(cache.current() != before);
}

}  // namespace
}  // namespace pmu
