pmu_add_part(app USES process report sampler settings LIBRARIES spdlog::spdlog)

add_executable(pmu-exporter main.cpp)
target_link_libraries(pmu-exporter PRIVATE pmu_app)
set_target_properties(pmu-exporter PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
