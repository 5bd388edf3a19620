# rig.py compiles the shim for the host when it is first used. This target only tells clang-tidy and editors how.
file(GLOB sources CONFIGURE_DEPENDS shim/*.cpp)
add_library(rig_shim OBJECT EXCLUDE_FROM_ALL ${sources})
target_compile_options(rig_shim PRIVATE -U_FORTIFY_SOURCE)
