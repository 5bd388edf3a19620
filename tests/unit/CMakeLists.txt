find_package(doctest REQUIRED)

add_library(unit_main STATIC main.cpp)
target_link_libraries(unit_main PUBLIC doctest::doctest)
target_include_directories(unit_main PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(unit_main PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  PMU_TEST_TABLES="${PMU_TABLES_DIR}" PMU_TEST_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# The code under test is optimized; optimizing the tests too would only slow the build.
target_compile_options(unit_main PUBLIC -O0)

# One program, unit-PART, for each folder named after a part.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*_test.cpp)
list(TRANSFORM tests REPLACE "/.*" "" OUTPUT_VARIABLE parts)
list(REMOVE_DUPLICATES parts)
foreach(part IN LISTS parts)
  file(GLOB sources CONFIGURE_DEPENDS ${part}/*.cpp)
  add_executable(unit-${part} ${sources})
  target_link_libraries(unit-${part} PRIVATE unit_main pmu_${part})
  add_test(NAME unit-${part} COMMAND unit-${part})
endforeach()
