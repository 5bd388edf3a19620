pmu_add_part(catalog USES base formula model LIBRARIES nlohmann_json::nlohmann_json)

set(embed "${PROJECT_SOURCE_DIR}/exporter/cmake/EmbedFolder.cmake")
file(GLOB_RECURSE event_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/events/*.json")
add_custom_command(OUTPUT builtin_files.cpp
  COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${PROJECT_SOURCE_DIR}/events" -DOUTPUT=builtin_files.cpp -P "${embed}"
  DEPENDS ${event_files} "${embed}"
  COMMENT "Embedding events/")
target_sources(pmu_catalog PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/builtin_files.cpp")
