pmu_add_part(sources USES counters plan workloads LIBRARIES spdlog::spdlog)
