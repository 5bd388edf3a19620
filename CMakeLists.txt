cmake_minimum_required(VERSION 3.22)
project(pmu-exporter VERSION 0.1.0 LANGUAGES C CXX)

option(PMU_WERROR "Treat compiler warnings as errors" OFF)
option(PMU_BUILD_TESTS "Build the tests and benchmarks" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Designated initializers leave members out on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -fstack-protector-strong)
if(PMU_WERROR)
  add_compile_options(-Werror)
endif()

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/exporter/cmake")
include(GNUInstallDirs)
include(Parts)
include(VendorTables)

add_subdirectory(exporter)

if(PMU_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
