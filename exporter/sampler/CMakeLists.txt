pmu_add_part(sampler USES evaluate sources LIBRARIES spdlog::spdlog Threads::Threads)
