# The programs of ./dev bench, which builds the target `bench`.
add_executable(bare-reads EXCLUDE_FROM_ALL bare_reads.cpp)

add_executable(bare-page EXCLUDE_FROM_ALL bare_page.cpp)
target_link_libraries(bare-page PRIVATE pmu_base PkgConfig::deflate)

add_executable(plan-once EXCLUDE_FROM_ALL plan_once.cpp)
target_link_libraries(plan-once PRIVATE pmu_sampler)

add_executable(workloads EXCLUDE_FROM_ALL workloads.c)

add_custom_target(bench DEPENDS bare-reads bare-page plan-once workloads)
