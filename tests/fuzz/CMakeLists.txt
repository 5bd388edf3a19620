# `run` compiles the fuzzers, with clang. This target only tells clang-tidy and editors how.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(fuzz_targets PRIVATE pmu_base)
