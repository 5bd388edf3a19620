pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET libbpf>=1.0)
find_program(PMU_BPF_COMPILER clang REQUIRED NO_CMAKE_FIND_ROOT_PATH DOC "The clang that compiles the BPF program")

pmu_add_part(counters USES base model LIBRARIES PkgConfig::LIBBPF spdlog::spdlog)

# The BPF program includes no system header, so only the byte order of the target machine matters.
if(CMAKE_CXX_BYTE_ORDER STREQUAL "BIG_ENDIAN")
  set(bpf_target bpfeb)
else()
  set(bpf_target bpfel)
endif()

# One object for each version of cgroups, since only v1's needs the kernel's BTF. -g gives libbpf the types
# of the maps, and -mcpu=v2 keeps to the atomic addition that every architecture's JIT has in Linux 5.15.
foreach(version 1 2)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/attribute_v${version}.o")
  set(source "${CMAKE_CURRENT_BINARY_DIR}/bpf_object_v${version}.cpp")
  add_custom_command(
    OUTPUT "${source}"
    BYPRODUCTS "${object}"
    COMMAND "${PMU_BPF_COMPILER}" -target ${bpf_target} -mcpu=v2 -O2 -g -fdebug-compilation-dir=. -nostdinc
            -fno-stack-protector -Wall "$<$<BOOL:${PMU_WERROR}>:-Werror>" -DCGROUP_V${version}
            -c attribute.bpf.c -o "${object}"
    COMMAND "${CMAKE_COMMAND}" "-DOBJECT=${object}" -DFUNCTION=bpf_object_v${version} "-DSOURCE=${source}"
            -P embed.cmake
    DEPENDS bpf/attribute.bpf.c bpf/shared.h bpf/embed.cmake
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/bpf"
    COMMENT "Compiling the BPF program for cgroup v${version}"
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(pmu_counters PRIVATE "${source}")
endforeach()
