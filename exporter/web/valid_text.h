#pragma once

#include <string>
#include <string_view>

namespace pmu {

// The bytes as UTF-8 with no control character but tab and line feed. Each other byte becomes U+FFFD and
// two hexadecimal digits, and so do the bytes of U+FFFD itself, so that different inputs stay different.
std::string valid_text(std::string_view bytes);

bool is_valid_text(std::string_view bytes);

}  // namespace pmu
