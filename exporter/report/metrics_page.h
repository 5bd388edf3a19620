#pragma once

#include <fmt/format.h>

#include <chrono>
#include <memory>

#include "http/http_message.h"
#include "report/own_series.h"
#include "report/publication.h"
#include "report/series_layout.h"

struct libdeflate_compressor;

namespace pmu {

// The body of /metrics. It is rendered and compressed when it is first asked for after a window, and shared
// until the next. For one thread, but for observe_window.
class MetricsPage {
 public:
  // `now` is by boot_clock_now.
  Body body(const Publication& publication, std::chrono::nanoseconds now, Encoding encoding);

  // Any thread may call it, for each snapshot that is published.
  void observe_window(const SamplerHealth& health) { own_series_.observe_window(health); }

 private:
  using Buffer = std::shared_ptr<fmt::memory_buffer>;

  void render(const Publication& publication, bool stale);
  void compress();

  OwnSeries own_series_;
  SeriesLayout layout_;

  std::optional<uint64_t> shared_revision_;  // What text_ shows, if it may be served again.
  Buffer text_;
  Buffer gzip_;
  bool gzip_current_ = false;
  std::shared_ptr<libdeflate_compressor> compressor_;
};

}  // namespace pmu
