#include "base/valid_text.h"

#include <fmt/core.h>

#include <boost/nowide/utf/utf.hpp>

#include <algorithm>

namespace pmu {
namespace {

// The size of the first character, or 0 if the first byte has to be replaced.
size_t valid_character_size(std::string_view bytes) {
  namespace utf = boost::nowide::utf;
  constexpr utf::code_point kDelete = 0x7f;
  constexpr utf::code_point kReplacement = 0xfffd;
  const auto* end = bytes.begin();
  const utf::code_point character = utf::utf_traits<char>::decode(end, bytes.end());
  if (!utf::is_valid_codepoint(character) || character == kReplacement) return 0;
  const bool control = character < ' ' || character == kDelete;
  if (control && character != '\t' && character != '\n') return 0;
  return end - bytes.begin();
}

}  // namespace

std::string valid_text(std::string_view bytes) {
  std::string text;
  while (!bytes.empty()) {
    if (const size_t size = valid_character_size(bytes); size > 0) {
      text += bytes.substr(0, size);
      bytes.remove_prefix(size);
    } else {
      text += fmt::format("\uFFFD{:02X}", static_cast<unsigned char>(bytes.front()));
      bytes.remove_prefix(1);
    }
  }
  return text;
}

bool is_valid_text(std::string_view bytes) {
  return valid_text(bytes) == bytes;
}

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; }))
    return std::string(text);
  // fmt also escapes quotes and backslashes, which formulas need as they are.
  const std::string quoted = fmt::format("{:?}", text);
  std::string escaped;
  for (size_t index = 1; index + 1 < quoted.size(); ++index) {
    if (quoted[index] == '\\' && (quoted[index + 1] == '\\' || quoted[index + 1] == '"')) ++index;
    escaped += quoted[index];
  }
  return escaped;
}

}  // namespace pmu
