#pragma once

#include <string>
#include <string_view>

namespace pmu {

// The bytes as UTF-8 with no control character but tab and line feed. Each other byte becomes U+FFFD and
// two hexadecimal digits, and so do the bytes of U+FFFD itself, so that different inputs stay different.
std::string valid_text(std::string_view bytes);

bool is_valid_text(std::string_view bytes);

// The text with control characters and broken UTF-8 written as escapes, so that it cannot drive a terminal
// or forge a line of the log.
std::string printable(std::string_view text);

}  // namespace pmu
