#pragma once

#include <fmt/format.h>

#include "report/series_sink.h"

namespace pmu {

// Appends series to a buffer in Prometheus's text format 0.0.4. prometheus-cpp's TextSerializer is several
// times slower, rounds numbers to 16 digits and does not escape HELP.
class TextWriter final : public SeriesSink {
 public:
  explicit TextWriter(fmt::memory_buffer& text) : text_(text) {}

 private:
  void take_family(const prometheus::MetricFamily& family) override;
  void take_sample(const prometheus::MetricFamily& family, const prometheus::ClientMetric& sample) override;

  char* make_room(size_t most_bytes);
  void end_at(const char* end);

  fmt::memory_buffer& text_;
};

}  // namespace pmu
