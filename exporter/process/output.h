#pragma once

#include <string>
#include <string_view>

#include "base/descriptor.h"

namespace pmu {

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
