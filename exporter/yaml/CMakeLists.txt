find_package(yaml-cpp REQUIRED)
# yaml-cpp 0.8 renamed its target.
pmu_add_part(yaml USES base LIBRARIES $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
