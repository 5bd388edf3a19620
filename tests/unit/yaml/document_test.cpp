#include "yaml/document.h"

#include <doctest/doctest.h>

#include "messages.h"
#include "scratch_tree.h"

namespace pmu {
namespace {

using test::Containing;
using test::input_error_of;

std::string parse_error(const std::string& text) {
  return input_error_of([&] { parse_yaml(text, "f"); });
}

std::string repeat(const std::string& text, size_t times) {
  std::string repeated;
  for (size_t count = 0; count < times; ++count) repeated += text;
  return repeated;
}

std::string to_utf16(const std::string& ascii, bool big_endian) {
  std::string bytes = big_endian ? "\xFE\xFF" : "\xFF\xFE";
  for (const char letter : ascii) bytes += big_endian ? std::string{'\0', letter} : std::string{letter, '\0'};
  return bytes;
}

TEST_CASE("every way of saving a file gives the same values on the same lines") {
  const std::string unix_text = "# note\na: one\nb:\n  - two\n";
  const std::string windows_text = "# note\r\na: one\r\nb:\r\n  - two\r\n";
  for (const std::string& text :
       {unix_text, windows_text, "\xEF\xBB\xBF" + windows_text, to_utf16(windows_text, false),
        to_utf16(unix_text, true), std::string("# note\ra: one\rb:\r  - two"),
        std::string("---\nA: 'one'\nB:\n- \"two\"  \n...\n---\n")}) {
    CAPTURE(text);
    const YamlNode root = parse_yaml(text, "f");
    root.check_keys({"a", "b"});
    CHECK(root.find("a")->text() == "one");
    CHECK(root.find("b")->items().front().text() == "two");
    CHECK(root.find("b")->items().front().origin() == "f:4");
  }
}

TEST_CASE("a single value is a list of one, and a key with no value is absent") {
  const YamlNode root = parse_yaml("a: one\nb:\nc: []\n", "f");
  CHECK(root.find("a")->items().size() == 1);
  CHECK(root.find("b") == nullptr);
  CHECK(root.find("c")->items().empty());
  CHECK(parse_yaml("# nothing\n", "f").find("a") == nullptr);
}

TEST_CASE("aliases and merge keys are resolved, and a map's own keys win") {
  const YamlNode root = parse_yaml("a: &base {x: 1, y: 2}\nb: {<<: *base, y: 3}\n", "f");
  CHECK(root.find("b")->find("x")->text() == "1");
  CHECK(root.find("b")->find("y")->text() == "3");
  CHECK(root.find("b")->children.size() == 2);
}

TEST_CASE("a repeated key is an error, in any letter case") {
  CHECK(parse_error("a: 1\nb: 2\na: 3\n") == "f:3: the key 'a' repeats line 1");
  CHECK(input_error_of([] { parse_yaml("a: 1\nA: 3\n", "f").check_keys({"a"}); }) ==
        "f:2: the key 'A' repeats line 1");
}

TEST_CASE("an unknown key gets its line and the nearest spelling") {
  const auto error = [](const std::string& text) {
    return input_error_of([&] { parse_yaml(text, "f").check_keys({"interval", "scope"}); });
  };
  CHECK(error("scope: a\nintervall: 1\n") == "f:2: unknown key 'intervall' (did you mean 'interval'?)");
  CHECK(error("zzz:\n") == "f:1: unknown key 'zzz'; the keys here are interval, scope");
  CHECK(error("{scope: max(a, b)}") == Containing("put a value that has a comma in quotes"));
  CHECK(error("scope:cpu") == Containing("with a space after the colon"));
}

TEST_CASE("malformed YAML is refused with its line and likely cause") {
  CHECK(parse_error("a: 1\nb: [x\n") == Containing("not valid YAML"));
  CHECK(parse_error("a: *.slice\n") == Containing("starts with * in quotes"));
  CHECK(parse_error("a:\n\t- b\n\t- c\n") == Containing("f:2: "));
  CHECK(parse_error("a:\n\t- b\n\t- c\n") == Containing("spaces, not tabs"));
  CHECK(parse_error("```yaml\na: 1\n```\n") == Containing("remove the ``` lines"));
  CHECK(parse_error("a: 1\nb:\u00A0x\nc: 2\n") == Containing("no-break spaces"));
  CHECK(parse_error("a: 1\n" + std::string(100, '\0')) == Containing("damaged"));
  CHECK(parse_error("a: 1\n---\nb: 2\n") == Containing("f:3: a second YAML document"));
  CHECK(parse_error("a: &x [*x]\n") == Containing("refers to the value that holds it"));
  CHECK(parse_error("a: {{ value }}\n") == Containing("template"));
  CHECK(parse_error(",") == Containing("f:1: "));
}

TEST_CASE("a quote that is never closed does not swallow the rest of the file") {
  CHECK(parse_error("a: \"one\nb: two\n") == Containing("never closed"));
  CHECK(parse_error(to_utf16("a: 'one\r\nb: two \r\n\r\n", false)) == Containing("never closed"));
  CHECK(parse_error(to_utf16("a: 'one\nb: two\n", true)) == Containing("never closed"));
}

TEST_CASE("each limit is named") {
  CHECK(parse_error(repeat("[", kDeepestYamlNesting) + repeat("]", kDeepestYamlNesting)).empty());
  CHECK(parse_error(repeat("[", 5000) + repeat("]", 5000)) == Containing("limit of 16 levels"));
  CHECK(parse_error(repeat("k", 300) + ": 1") == Containing("limit of 256 bytes"));

  std::string laughs = "- &a [x]\n";
  for (char name = 'a'; name < 'j'; ++name) {
    laughs += std::string("- &") + static_cast<char>(name + 1) + " [" + repeat({'*', name, ','}, 9) + "]\n";
  }
  CHECK(parse_error(laughs) == Containing("limit of 100000 values"));
  CHECK(parse_error("- &a " + repeat("x", 50'000) + "\n" + repeat("- *a\n", 100)) ==
        Containing("4 MiB of text"));

  const test::ScratchTree tree;
  tree.write("large", std::string(kLargestYamlBytes + 1, '#'));
  CHECK(input_error_of([&] { read_yaml_text(tree.path("large")); }) == Containing("size limit of 512 KiB"));
}

TEST_CASE("numbers and booleans") {
  const auto number = [](const std::string& text) {
    return parse_yaml("n: " + text, "f").find("n")->whole_number(1, 5000);
  };
  for (const char* text : {"1000", "'1000'", "1000.0", "1e+03"}) CHECK(number(text) == 1000);
  for (const char* text : {"0", "5001", "-1", "1.5", "1.000", "1,000", "many", "nan", "inf"}) {
    CHECK(input_error_of([&] { number(text); }) ==
          Containing("f:1: 'n' must be a whole number from 1 to 5000"));
  }
  const YamlNode root = parse_yaml("a: Yes\nb: false\nc: maybe\n", "f");
  CHECK(root.find("a")->boolean());
  CHECK_FALSE(root.find("b")->boolean());
  CHECK(input_error_of([&] { root.find("c")->boolean(); }) == Containing("f:3: 'c' must be true or false"));
}

}  // namespace
}  // namespace pmu
