find_package(Boost 1.74 CONFIG REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

foreach(part base yaml model formula host counters workloads catalog bind schedule plan evaluate sources sampler http
        report process settings app packaging)
  add_subdirectory(${part})
endforeach()
set_property(TARGET pmu_app pmu_report pmu_settings APPEND PROPERTY COMPILE_DEFINITIONS PMU_VERSION="${PROJECT_VERSION}")
