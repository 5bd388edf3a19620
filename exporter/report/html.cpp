#include "report/html.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text.h"
#include "base/valid_text.h"

namespace pmu {

std::string html_text(std::string_view bytes) {
  constexpr std::string_view kMarkup = "&<>\"'";
  std::string html;
  for (const char letter : valid_text(bytes)) {
    if (kMarkup.find(letter) == std::string_view::npos) {
      html += letter;
    } else {
      html += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return html;
}

std::string html_name(std::string_view name) {
  std::string html;
  for (const char letter : html_text(name)) {
    html += letter;
    if (letter == '_') html += "<wbr>";
  }
  return html;
}

std::string html_labels(const Labels& labels) {
  std::vector<std::string> pieces;
  for (const auto& [name, value] : labels) {
    if (!value.empty()) pieces.push_back(name + " " + value);
  }
  return html_text(join(pieces, ", "));
}

std::string html_number(double number) {
  constexpr double kFirstWithThousands = 999.5;
  constexpr double kTooLongInFull = 1e15;
  const double size = std::abs(number);
  if (size < kFirstWithThousands || size >= kTooLongInFull) return fmt::format("{:.3g}", number);
  std::string digits = fmt::format("{:.0f}", size);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return number < 0 ? fmt::format("-{}", digits) : digits;
}

}  // namespace pmu
