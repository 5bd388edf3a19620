pmu_add_part(base LIBRARIES Boost::headers)
