#pragma once

#include <span>

namespace pmu {

// bpf/attribute.bpf.c as compiled for each version of cgroups. The build writes the definitions.
std::span<const unsigned char> bpf_object_v1();
std::span<const unsigned char> bpf_object_v2();

}  // namespace pmu
