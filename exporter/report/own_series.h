#pragma once

#include <fmt/format.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <atomic>
#include <chrono>
#include <map>
#include <optional>
#include <string_view>

#include "report/process_usage.h"
#include "report/publication.h"

namespace pmu {

// What a running server says about itself. Any thread may observe, and one may write.
class OwnSeries {
 public:
  OwnSeries();

  // A window that is published again counts once.
  void observe_window(const SamplerHealth& health);
  void observe_scrape(std::chrono::duration<double> cost) { scrape_cost_.Observe(cost.count()); }

  void write(const Publication& publication, bool stale, fmt::memory_buffer& page);

 private:
  // A family of one sample, as it was last written. Most never change, and collecting the whole registry for
  // each page would make a small one a fifth dearer.
  struct Written {
    std::optional<double> value;
    prometheus::Labels labels;
    std::string text;
  };

  // The name must be a literal.
  template <typename Kind>
  void update(std::string_view name, const char* help, double value, const prometheus::Labels& labels,
              fmt::memory_buffer& page);

  prometheus::Registry registry_;
  prometheus::Family<prometheus::Histogram>& window_family_;
  prometheus::Family<prometheus::Histogram>& scrape_family_;
  prometheus::Histogram& window_cost_;
  prometheus::Histogram& scrape_cost_;
  std::map<std::string_view, Written> written_;
  std::atomic<uint64_t> windows_observed_ = 0;
  ProcessMeter process_;
};

}  // namespace pmu
