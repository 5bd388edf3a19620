#include "host/access.h"

#include <doctest/doctest.h>

#include <cerrno>

#include "messages.h"
#include "scratch_tree.h"

namespace pmu {
namespace {

using test::Containing;

TEST_CASE("the paranoid level comes from the procfs root, and may be negative or missing") {
  const test::ScratchTree tree;
  CHECK_FALSE(read_access({.procfs = tree.root()}).paranoid);
  tree.write("sys/kernel/perf_event_paranoid", "-1\n");
  CHECK(read_access({.procfs = tree.root()}).paranoid == -1);
}

TEST_CASE("with no capability, the fix is CAP_PERFMON or the level that the subject needs") {
  const Access access{.paranoid = 2};
  CHECK(explain_refusal(access, EACCES, true) == Containing("lacks CAP_PERFMON"));
  CHECK(explain_refusal(access, EACCES, true) == Containing("perf_event_paranoid=0"));
  CHECK(explain_refusal(access, EACCES, false) == Containing("perf_event_paranoid=1"));
}

TEST_CASE("at Debian's and Ubuntu's levels, CAP_PERFMON is not enough") {
  for (const int level : {3, 4}) {
    const std::string advice = explain_refusal({.paranoid = level, .has_perfmon = true}, EACCES, true);
    CHECK(advice == Containing("perf_event_paranoid=2"));
    CHECK(advice == Containing("CAP_SYS_ADMIN"));
    CHECK(advice != Containing("CAP_PERFMON"));
  }
  CHECK(explain_refusal({.paranoid = 3}, EACCES, true) == Containing("and grant CAP_PERFMON"));
}

TEST_CASE("a seccomp filter is blamed only for its own errno") {
  const Access access{.paranoid = 2, .seccomp_filtered = true};
  CHECK(explain_refusal(access, EPERM, true) == Containing("seccomp filter blocks"));
  CHECK(explain_refusal(access, EPERM, true) == Containing("--cap-add=PERFMON"));
  CHECK(explain_refusal(access, EACCES, true) != Containing("seccomp"));
  CHECK(explain_refusal({.has_perfmon = true, .seccomp_filtered = true}, EPERM, true) !=
        Containing("CAP_PERFMON"));
}

TEST_CASE("capabilities in a user namespace don't count") {
  const Access access{.paranoid = 2, .has_perfmon = true, .has_sys_admin = true, .in_user_namespace = true};
  CHECK(explain_refusal(access, EACCES, true) == Containing("user namespace"));
}

TEST_CASE("with enough capabilities, the cause lies elsewhere") {
  CHECK(explain_refusal({.paranoid = 2, .has_perfmon = true}, EACCES, true) == Containing("SELinux"));
  CHECK(explain_refusal({.paranoid = 3, .has_sys_admin = true}, EACCES, true) == Containing("SELinux"));
}

}  // namespace
}  // namespace pmu
