pmu_add_part(sampler USES base catalog counters evaluate host model plan workloads
  LIBRARIES spdlog::spdlog Threads::Threads)
