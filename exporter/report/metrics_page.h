#pragma once

#include <fmt/format.h>

#include <chrono>
#include <memory>

#include "http/http_message.h"
#include "report/process_usage.h"
#include "report/publication.h"
#include "report/series_layout.h"

struct libdeflate_compressor;

namespace pmu {

// The body of /metrics. It is rendered and compressed when it is first asked for after a window, and shared
// until the next. For one thread.
class MetricsPage {
 public:
  // `now` is by boot_clock_now.
  Body body(const Publication& publication, std::chrono::nanoseconds now, Encoding encoding);

 private:
  using Buffer = std::shared_ptr<fmt::memory_buffer>;

  void render(const Publication& publication, bool stale);
  void compress();

  ProcessMeter process_;
  std::shared_ptr<const SeriesTable> table_;
  SeriesLayout layout_;  // Of table_.

  std::optional<uint64_t> shared_revision_;  // What text_ shows, if it may be served again.
  Buffer text_;
  Buffer gzip_;
  bool gzip_current_ = false;
  std::shared_ptr<libdeflate_compressor> compressor_;
};

// The snapshot's series in Prometheus's text format, without the process's own.
std::string render_prometheus(const Snapshot& snapshot);

}  // namespace pmu
