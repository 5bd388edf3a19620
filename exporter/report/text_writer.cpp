#include "report/text_writer.h"

#include <charconv>
#include <cmath>
#include <cstdint>
#include <utility>

namespace pmu {
namespace {

constexpr size_t kMostNumberBytes = 32;

enum class Quotes : uint8_t { kept, escaped };

char* put(char* out, std::string_view text) {
  return out + text.copy(out, text.size());
}

// Writes at most twice the size of the text.
char* put_escaped(char* out, std::string_view text, Quotes quotes) {
  for (const char letter : text) {
    if (letter == '\\' || letter == '\n' || (letter == '"' && quotes == Quotes::escaped)) *out++ = '\\';
    *out++ = letter == '\n' ? 'n' : letter;
  }
  return out;
}

// The shortest text that reads back as the same number, but with whole numbers in full.
char* put_number(char* out, double number) {
  constexpr double kLargestWhole = 1e15;
  if (std::abs(number) < kLargestWhole) {
    const auto whole = static_cast<int64_t>(number);
    if (static_cast<double>(whole) == number) return std::to_chars(out, out + kMostNumberBytes, whole).ptr;
  }
  return std::to_chars(out, out + kMostNumberBytes, number).ptr;
}

}  // namespace

void TextWriter::take_family(const prometheus::MetricFamily& family) {
  constexpr size_t kFixedBytes = sizeof("# HELP  \n# TYPE  counter\n");
  char* out = make_room((2 * (family.name.size() + family.help.size())) + kFixedBytes);
  out = put(out, "# HELP ");
  out = put(out, family.name);
  *out++ = ' ';
  out = put_escaped(out, family.help, Quotes::kept);
  out = put(out, "\n# TYPE ");
  out = put(out, family.name);
  end_at(put(out, family.type == prometheus::MetricType::Counter ? " counter\n" : " gauge\n"));
}

void TextWriter::take_sample(const prometheus::MetricFamily& family, const prometheus::ClientMetric& sample) {
  size_t most_bytes = family.name.size() + sizeof("} \n") + kMostNumberBytes;
  for (const auto& [name, value] : sample.label) {
    most_bytes += name.size() + (2 * value.size()) + sizeof(",=\"\"");
  }
  char* out = put(make_room(most_bytes), family.name);
  char separator = '{';
  for (const auto& [name, value] : sample.label) {
    *out++ = std::exchange(separator, ',');
    out = put(out, name);
    out = put(out, "=\"");
    out = put_escaped(out, value, Quotes::escaped);
    *out++ = '"';
  }
  out = put(out, sample.label.empty() ? " " : "} ");
  const bool counter = family.type == prometheus::MetricType::Counter;
  out = put_number(out, counter ? sample.counter.value : sample.gauge.value);
  *out++ = '\n';
  end_at(out);
}

char* TextWriter::make_room(size_t most_bytes) {
  text_.reserve(text_.size() + most_bytes);
  return text_.end();
}

void TextWriter::end_at(const char* end) {
  text_.resize(end - text_.data());
}

}  // namespace pmu
