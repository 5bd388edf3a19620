#pragma once

#include <prometheus/collectable.h>

#include <optional>
#include <vector>

#include "model/snapshot.h"
#include "report/process_usage.h"
#include "report/series_layout.h"
#include "report/series_sink.h"

namespace pmu {

// What a running server says about itself.
struct ServerStatus {
  bool window_stale = false;
  bool reload_successful = true;
  std::optional<bool> web_reload_successful;  // Absent without a web config.
  uint64_t log_lines_dropped = 0;
  ProcessUsage process;
};

// Every series of one page. It is a view: what it points to must outlive it.
class Exposition final : public prometheus::Collectable {
 public:
  struct Sources {
    const Snapshot* snapshot = nullptr;    // Null before the first window.
    const SeriesLayout* layout = nullptr;  // Of the snapshot's table.
    const ServerStatus* server = nullptr;  // Null for a window that is printed, not served.
  };

  explicit Exposition(const Sources& sources) : sources_(sources) {}

  void send_to(SeriesSink& sink) const;
  std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  Sources sources_;
};

}  // namespace pmu
