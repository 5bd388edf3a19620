// What every fuzz target has. Include it in one source file of a program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace pmu {

// Each target defines this. It may refuse the text, but whatever it accepts must keep the parser's promises.
void fuzz(std::string_view text);

inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

}  // namespace pmu

// NOLINTNEXTLINE(misc-definitions-in-headers)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  pmu::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
