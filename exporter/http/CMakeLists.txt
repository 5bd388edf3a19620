find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(crypt REQUIRED IMPORTED_TARGET GLOBAL libcrypt)

pmu_add_part(http USES base yaml LIBRARIES OpenSSL::SSL PkgConfig::crypt spdlog::spdlog Threads::Threads)
target_link_libraries(pmu_http PUBLIC Boost::headers)
