find_package(CLI11 REQUIRED)

pmu_add_part(settings USES http process sources yaml LIBRARIES CLI11::CLI11 spdlog::spdlog)

# It instantiates a large library for work that takes microseconds; optimizing it only slows the build.
set_source_files_properties(flags.cpp PROPERTIES COMPILE_OPTIONS -O1)
