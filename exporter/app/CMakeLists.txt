find_package(CLI11 REQUIRED)
pkg_check_modules(libcap REQUIRED IMPORTED_TARGET libcap)
pkg_check_modules(libsystemd REQUIRED IMPORTED_TARGET libsystemd)

pmu_add_part(app USES base yaml model host catalog plan sampler web
  LIBRARIES CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog PkgConfig::libcap PkgConfig::libsystemd)

add_executable(pmu-exporter main.cpp)
target_link_libraries(pmu-exporter PRIVATE pmu_app)
set_target_properties(pmu-exporter PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

# These instantiate large libraries for work that takes microseconds; optimizing them only slows the build.
set_source_files_properties(flags.cpp json_output.cpp PROPERTIES COMPILE_OPTIONS -O1)
