#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.h"

namespace pmu {

// The text with control characters and broken UTF-8 written as escapes, so that it cannot drive a terminal
// or forge a line of the log.
std::string printable(std::string_view text);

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

// Standard output, or a file that keeps its old content until there is a result to replace it.
class Output {
 public:
  // An empty path or "-" is standard output. Throws an InputError if the file cannot be opened.
  explicit Output(const std::string& path = "");

  // In columns; 0 unless it is a terminal.
  size_t width() const;
  void write(std::string_view text) const;

 private:
  int number() const;

  Descriptor file_;
};

}  // namespace pmu
