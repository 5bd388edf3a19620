# The program finds its tables at ../share from its own folder, so these folders are not configurable.
install(TARGETS pmu-exporter DESTINATION bin)
install(PROGRAMS "${PROJECT_SOURCE_DIR}/systemd/pmu-exporter-access" DESTINATION bin)
if(IS_DIRECTORY "${PMU_TABLES_DIR}")
  # Tables that an earlier version left would be read along with the new ones.
  install(CODE [[file(REMOVE_RECURSE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/share/pmu-exporter/arch")]])
  install(DIRECTORY "${PMU_TABLES_DIR}" DESTINATION share/pmu-exporter)
endif()
install(FILES pmu-exporter.1 pmu-exporter-access.1 DESTINATION share/man/man1)
install(FILES NOTICE DESTINATION share/doc/pmu-exporter)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/config/examples" DESTINATION share/doc/pmu-exporter)

install(CODE "set(source [[${PROJECT_SOURCE_DIR}]])")
install(SCRIPT InstallService.cmake)
