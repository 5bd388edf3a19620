#include "report/text_writer.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>

#include "base/valid_text.h"

namespace pmu {
namespace {

using prometheus::MetricType;
using Digits = std::array<char, 32>;

void append_escaped(std::string& text, std::string_view bytes, bool in_quotes) {
  for (const char letter : valid_text(bytes)) {
    if (letter == '\\' || letter == '\n' || (letter == '"' && in_quotes)) text += '\\';
    text += letter == '\n' ? 'n' : letter;
  }
}

// The shortest text that reads back as the same number, but with whole numbers in full.
std::string_view number_text(double number, Digits& digits) {
  constexpr double kLargestWhole = 1e15;
  const bool is_whole = std::abs(number) < kLargestWhole && std::trunc(number) == number;
  return {digits.data(), is_whole
                             ? std::to_chars(digits.begin(), digits.end(), static_cast<int64_t>(number)).ptr
                             : std::to_chars(digits.begin(), digits.end(), number).ptr};
}

// With one check for room, which is much of the cost of a line.
template <typename... Pieces>
void append(fmt::memory_buffer& text, Pieces... pieces) {
  const size_t start = text.size();
  text.resize(start + (std::string_view(pieces).size() + ...));
  char* out = text.data() + start;
  ((out += std::string_view(pieces).copy(out, std::string_view::npos)), ...);
}

}  // namespace

std::string help_text(std::string_view bytes) {
  std::string text;
  append_escaped(text, bytes, false);
  return text;
}

std::string label_text(const Labels& labels) {
  std::string text;
  for (const auto& [name, value] : labels) {
    text.append(text.empty() ? "" : ",").append(name).append("=\"");
    append_escaped(text, value, true);
    text += '"';
  }
  return text;
}

void TextWriter::start_family(std::string_view name, std::string_view help, MetricType type) {
  name_ = name;
  help_ = help;
  type_ = "gauge";
  if (type == MetricType::Counter) type_ = "counter";
  if (type == MetricType::Histogram) type_ = "histogram";
}

void TextWriter::add_sample(double number, std::string_view first_labels, std::string_view last_labels) {
  add_line("", number, first_labels, last_labels);
}

void TextWriter::add_families(const std::vector<prometheus::MetricFamily>& families) {
  for (const prometheus::MetricFamily& family : families) {
    start_family(family.name, family.help, family.type);
    for (const prometheus::ClientMetric& sample : family.metric) {
      Labels pairs;
      for (const auto& [name, value] : sample.label) pairs.emplace_back(name, value);
      const std::string labels = label_text(pairs);
      if (family.type != MetricType::Histogram) {
        add_sample(family.type == MetricType::Counter ? sample.counter.value : sample.gauge.value, labels);
        continue;
      }
      for (const auto& [count, bound] : sample.histogram.bucket) {
        Digits digits;
        const std::string_view limit = std::isinf(bound) ? "+Inf" : number_text(bound, digits);
        add_line("_bucket", static_cast<double>(count), labels, std::string("le=\"").append(limit) + '"');
      }
      add_line("_sum", sample.histogram.sample_sum, labels, "");
      add_line("_count", static_cast<double>(sample.histogram.sample_count), labels, "");
    }
  }
}

void TextWriter::add_line(std::string_view suffix, double number, std::string_view first_labels,
                          std::string_view last_labels) {
  if (!std::isfinite(number)) return;
  if (!type_.empty()) append(text_, "# HELP ", name_, " ", help_, "\n# TYPE ", name_, " ", type_, "\n");
  type_ = {};
  Digits digits;
  const std::string_view value = number_text(number, digits);
  if (first_labels.empty() && last_labels.empty()) return append(text_, name_, suffix, " ", value, "\n");
  const std::string_view comma = first_labels.empty() || last_labels.empty() ? "" : ",";
  append(text_, name_, suffix, "{", first_labels, comma, last_labels, "} ", value, "\n");
}

}  // namespace pmu
