pkg_check_modules(libcap REQUIRED IMPORTED_TARGET GLOBAL libcap)
pkg_check_modules(libsystemd REQUIRED IMPORTED_TARGET GLOBAL libsystemd)

pmu_add_part(process USES base host
  LIBRARIES nlohmann_json::nlohmann_json spdlog::spdlog PkgConfig::libcap PkgConfig::libsystemd)
