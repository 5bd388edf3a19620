find_package(Boost 1.74 CONFIG REQUIRED)
find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET GLOBAL prometheus-cpp-core)
pkg_check_modules(deflate REQUIRED IMPORTED_TARGET GLOBAL libdeflate)
pkg_check_modules(crypt REQUIRED IMPORTED_TARGET GLOBAL libcrypt)

pmu_add_part(web USES base model yaml
  LIBRARIES Boost::headers OpenSSL::SSL PkgConfig::prometheus PkgConfig::deflate PkgConfig::crypt spdlog::spdlog
            Threads::Threads)
