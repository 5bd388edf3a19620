#include "report/page.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "base/valid_text.h"

namespace pmu {
namespace {

size_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80; });
}

}  // namespace

std::string count_of(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void Page::heading(std::string_view title) {
  if (!text_.empty()) text_ += '\n';
  paragraph(0, title);
}

void Page::paragraph(size_t indent, std::string_view text) {
  add_wrapped(std::string(indent, ' '), text);
}

void Page::field(size_t indent, std::string_view label, std::string_view text) {
  if (!text.empty()) add_wrapped(fmt::format("{:{}}{:<13} ", "", indent, printable(label)), text);
}

void Page::add_wrapped(const std::string& lead, std::string_view text) {
  std::string one_line(trim(text));
  std::ranges::replace(one_line, '\n', ' ');
  const std::string safe = printable(one_line);
  text_ += lead;
  if (width_ == 0) {
    text_ += safe + '\n';
    return;
  }
  size_t column = lead.size();
  for (const std::string_view word : split(safe, ' ')) {
    const size_t length = count_characters(word);
    if (column > lead.size() && column + 1 + length > width_) {
      text_ += '\n' + std::string(lead.size(), ' ');
      column = lead.size();
    } else if (column > lead.size()) {
      text_ += ' ';
      ++column;
    }
    text_ += word;
    column += length;
  }
  text_ += '\n';
}

void Page::table(size_t indent, std::vector<Row> rows, std::initializer_list<size_t> right_aligned_columns) {
  std::vector<size_t> widths;
  for (Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max(widths[column], count_characters(row[column]));
    }
  }
  for (const Row& row : rows) {
    std::string line(indent, ' ');
    for (size_t column = 0; column < row.size(); ++column) {
      if (widths[column] == 0) continue;
      const std::string padding(widths[column] - count_characters(row[column]), ' ');
      const bool to_the_right = std::ranges::count(right_aligned_columns, column) > 0;
      line += (to_the_right ? padding + row[column] : row[column] + padding) + "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text_ += line + '\n';
  }
}

}  // namespace pmu
