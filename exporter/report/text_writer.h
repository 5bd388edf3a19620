#pragma once

#include <fmt/format.h>
#include <prometheus/metric_family.h>

#include <string>
#include <string_view>
#include <vector>

#include "model/snapshot.h"

namespace pmu {

// Any bytes as the valid and escaped text that the writer takes. Labels become a="1",b="2".
std::string help_text(std::string_view bytes);
std::string label_text(const Labels& labels);

// Appends series to a buffer in Prometheus's text format 0.0.4. prometheus-cpp's TextSerializer is several
// times slower, rounds numbers to 16 digits and does not escape HELP.
class TextWriter {
 public:
  explicit TextWriter(fmt::memory_buffer& text) : text_(text) {}

  // A family that gets no sample is left out. The texts must outlive its samples.
  void start_family(std::string_view name, std::string_view help,
                    prometheus::MetricType type = prometheus::MetricType::Gauge);

  // A number that is not finite is left out.
  void add_sample(double number, std::string_view first_labels = {}, std::string_view last_labels = {});

  // Counters, gauges and histograms whose HELP needs no escaping.
  void add_families(const std::vector<prometheus::MetricFamily>& families);

 private:
  void add_line(std::string_view suffix, double number, std::string_view first_labels,
                std::string_view last_labels);

  fmt::memory_buffer& text_;
  std::string_view name_;
  std::string_view help_;
  std::string_view type_;  // Empty once the family's comments are written.
};

}  // namespace pmu
