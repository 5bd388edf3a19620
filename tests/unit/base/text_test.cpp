#include "base/text.h"

#include <doctest/doctest.h>

#include <cerrno>

#include "base/files.h"
#include "scratch_tree.h"

namespace pmu {

TEST_CASE("a number is the whole text, and fits") {
  CHECK(parse_unsigned("010") == 10);
  CHECK(parse_unsigned("0X1f") == 31);
  CHECK(parse_double("6.1e-5") == 6.1e-5);
  for (const char* text : {"", "0x", "-1", "1 ", "1k", "18446744073709551616"})
    CHECK_FALSE(parse_unsigned(text));
}

TEST_CASE("globs match in any letter case") {
  CHECK(matches_glob("x86/amdzen[45]", "X86/AMDZEN4"));
  CHECK(matches_glob("*_Residency", "C6_Pkg_residency"));
  CHECK_FALSE(matches_glob("tma_*", "tm"));
  CHECK_FALSE(matches_glob("ipc", "ipc_rate"));
}

TEST_CASE("only the nearest spellings are suggested, each once") {
  const std::vector<std::string> names{"TopdownL2", "TopDownL2", "TopdownL3", "cache"};
  CHECK(suggest_spelling("topdwnl2", names) == " (did you mean 'TopdownL2'?)");
  CHECK(suggest_spelling("TopdownL", names) == " (did you mean 'TopdownL2' or 'TopdownL3'?)");
  CHECK(suggest_spelling("bandwidth", names).empty());
}

TEST_CASE("a file past the limit is refused") {
  const test::ScratchTree tree;
  tree.write("file", "12345");
  CHECK(read_file(tree.path("file"), 5) == "12345");
  CHECK_FALSE(read_file(tree.path("file"), 4));
  CHECK(errno == EFBIG);
}

}  // namespace pmu
