#include "base/text.h"

#include <doctest/doctest.h>

#include <cerrno>

#include "base/files.h"
#include "base/valid_text.h"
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

TEST_CASE("control characters and broken UTF-8 are escaped, and other text is left alone") {
  CHECK(printable("Größe \"a\\-b\"") == "Größe \"a\\-b\"");
  CHECK(printable("a\x1B[2J\nb") == R"(a\x1b[2J\nb)");
  CHECK(printable("a\xC2\x9Bz") == R"(a\x9bz)");
  CHECK(printable(std::string("a\0z", 3)) == R"(a\x00z)");
  CHECK(printable("a\xFFz") == R"(a\xffz)");
  CHECK(printable("caf\xE9") == R"(caf\xe9)");
  CHECK(printable("caf\xE9\n\x1B then") == R"(caf\xe9\n\x1b then)");
}

}  // namespace pmu
