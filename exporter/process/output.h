#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "base/descriptor.h"

namespace pmu {

// Keeps files from taking the number of a standard descriptor that was closed. It still acts as closed, also
// for a command that we run. Call it before anything is opened.
void reserve_standard_descriptors();

// Waits for room, even if another process has made the descriptor non-blocking. A failure leaves errno set.
bool write_all(int descriptor, std::string_view text);

// Writes what the descriptor takes in about that time, and says how many bytes. It leaves the descriptor's
// flags alone, since other processes share them.
size_t write_in_time(int descriptor, std::string_view text, std::chrono::milliseconds patience);

// Standard output, or a file that keeps its old content until a whole result replaces it.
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
  Descriptor old_content_;  // For reading, if it is a regular file that may be read.
};

}  // namespace pmu
