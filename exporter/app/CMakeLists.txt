pmu_add_part(app USES process report sampler settings LIBRARIES spdlog::spdlog)

# It instantiates a large library for one request; its size counts, since every command maps it.
set_source_files_properties(probe.cpp PROPERTIES COMPILE_OPTIONS -Os)

add_executable(pmu-exporter main.cpp)
target_link_libraries(pmu-exporter PRIVATE pmu_app spdlog::spdlog)
set_target_properties(pmu-exporter PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
