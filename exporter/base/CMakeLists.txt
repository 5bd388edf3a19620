pmu_add_part(base LIBRARIES Boost::headers)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS PMU_VERSION="${PROJECT_VERSION}")
