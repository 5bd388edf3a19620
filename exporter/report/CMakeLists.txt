pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET GLOBAL prometheus-cpp-core)
pkg_check_modules(deflate REQUIRED IMPORTED_TARGET GLOBAL libdeflate)

pmu_add_part(report USES http model sampler
  LIBRARIES nlohmann_json::nlohmann_json PkgConfig::prometheus PkgConfig::deflate spdlog::spdlog)

# It instantiates a large library for work that takes microseconds; optimizing it only slows the build.
set_source_files_properties(json_output.cpp PROPERTIES COMPILE_OPTIONS -O1)
