#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace pmu {

// Such as "1 group" or "2 groups".
std::string count_of(size_t count, std::string_view noun);

// Text for people to read. All that goes in is made printable.
class Page {
 public:
  using Row = std::vector<std::string>;

  // Paragraphs are wrapped at `width` columns, or not at all for 0.
  explicit Page(size_t width) : width_(width) {}

  // Starts a section, after an empty line.
  void heading(std::string_view title);
  void paragraph(size_t indent, std::string_view text);
  // A label and a paragraph that hangs beside it; nothing if the text is empty.
  void field(size_t indent, std::string_view label, std::string_view text);
  void table(size_t indent, std::vector<Row> rows, std::initializer_list<size_t> right_aligned_columns = {});

  const std::string& text() const { return text_; }

 private:
  void add_wrapped(const std::string& lead, std::string_view text);

  size_t width_;
  std::string text_;
};

}  // namespace pmu
