add_subdirectory(unit)
add_subdirectory(rig)
add_subdirectory(fuzz)
add_subdirectory(bench)
