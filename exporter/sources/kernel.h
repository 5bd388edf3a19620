#pragma once

#include <functional>
#include <memory>

#include "counters/cgroup_counters.h"
#include "counters/perf_event.h"
#include "host/fingerprint.h"
#include "host/usage.h"
#include "model/clock.h"
#include "sources/job.h"

namespace pmu {

// All that counting asks of the kernel, so that tests can script it.
struct Kernel {
  std::function<Moment()> now = read_clocks;
  std::function<decltype(pmu::open_group)> open_group = pmu::open_group;
  std::function<decltype(pmu::try_group)> try_group = pmu::try_group;
  std::function<decltype(pmu::check_countable)> check_countable = pmu::check_countable;
  std::function<decltype(pmu::count_with_bpf)> count_with_bpf = pmu::count_with_bpf;
  std::function<decltype(pmu::count_with_kernel_events)> count_with_kernel_events =
      pmu::count_with_kernel_events;
  std::function<decltype(pmu::read_access)> read_access = pmu::read_access;
  std::function<decltype(pmu::read_idle_seconds)> read_idle_seconds = pmu::read_idle_seconds;
  std::function<decltype(pmu::read_children_usage)> read_children_usage = pmu::read_children_usage;
  std::function<Machine(const Job&)> read_machine = [](const Job& job) { return pmu::read_machine(job); };
  std::function<const std::string&()> host_fingerprint;
};

inline Kernel real_kernel(const Roots& roots) {
  const auto cache = std::make_shared<FingerprintCache>(roots);
  return {.host_fingerprint = [cache]() -> const std::string& { return cache->current(); }};
}

}  // namespace pmu
