#include <doctest/doctest.h>
#include <linux/capability.h>

#include "process/capabilities.h"
#include "process/descriptor_budget.h"

namespace pmu {
namespace {

std::string kept(const Needs& needs, Capabilities granted) {
  return name_capabilities(choose_capabilities(needs, granted));
}

TEST_CASE("root keeps CAP_PERFMON, and more only for a need") {
  const Capabilities all = Capabilities().set();
  CHECK(kept({.paranoid = 2}, all) == "CAP_PERFMON");
  CHECK(kept({}, all) == "CAP_PERFMON");
  CHECK(kept({.paranoid = 3}, all) == "CAP_PERFMON, CAP_SYS_ADMIN");
  CHECK(kept({.bpf = true}, all) == "CAP_PERFMON, CAP_BPF");
  CHECK(kept({.private_files = true}, all) == "CAP_PERFMON, CAP_DAC_READ_SEARCH");
  CHECK(kept({.low_port = true}, all) == "CAP_PERFMON, CAP_NET_BIND_SERVICE");
}

TEST_CASE("a broader capability stands in only where the narrow one was not granted") {
  const Capabilities old_kernel = Capabilities().set().reset(CAP_PERFMON).reset(CAP_BPF);
  CHECK(kept({.bpf = true}, old_kernel) == "CAP_SYS_ADMIN");
  const Capabilities docker = Capabilities().set(CAP_DAC_OVERRIDE).set(CAP_PERFMON);
  CHECK(kept({.paranoid = 3, .bpf = true}, docker) == "CAP_PERFMON");
  CHECK(kept({.private_files = true}, docker) == "CAP_PERFMON, CAP_DAC_OVERRIDE");
  CHECK(kept({.paranoid = 3, .bpf = true}, {}) == "none");
}

TEST_CASE("under any descriptor limit the shares fit, and a low one still leaves counters") {
  constexpr size_t kInUse = 4;
  for (size_t limit = 20; limit < 2000; ++limit) {
    const DescriptorBudget budget = share_descriptors(limit, kInUse, 160);
    CHECK(budget.counters + budget.web + kInUse < limit);
  }
  CHECK(share_descriptors(64, kInUse, 160).counters == 32);
  CHECK(share_descriptors(64, kInUse, 160).web == 16);
  CHECK(share_descriptors(1024, kInUse, 160).web == 160);
  CHECK(share_descriptors(1024, kInUse, 0).counters == 1008);
  CHECK(share_descriptors(8, kInUse, 160).counters == 0);
}

}  // namespace
}  // namespace pmu
