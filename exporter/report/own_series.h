#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <atomic>
#include <chrono>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "report/process_usage.h"
#include "report/publication.h"

namespace pmu {

// What a running server says about itself. Any thread may observe, and one may collect.
class OwnSeries {
 public:
  OwnSeries();

  // A window that is published again counts once.
  void observe_window(const SamplerHealth& health);
  void observe_scrape(std::chrono::duration<double> cost) { scrape_cost_.Observe(cost.count()); }

  // A gauge that has ceased to apply is NaN, which a TextWriter leaves out.
  std::vector<prometheus::MetricFamily> collect(const Publication& publication, bool stale);

 private:
  void set_sampler(const SamplerHealth& health);
  void set_cgroups(const CgroupHealth& health);
  void set_process(const ProcessUsage& usage);

  // A series is registered when it first has a value. Names must be literals.
  void set_gauge(std::string_view name, const char* help, std::optional<double> value,
                 const prometheus::Labels& labels = {});
  void set_counter(std::string_view name, const char* help, std::optional<double> value);

  prometheus::Registry registry_;
  prometheus::Histogram& window_cost_;
  prometheus::Histogram& scrape_cost_;
  std::map<std::pair<std::string_view, prometheus::Labels>, prometheus::Gauge*> gauges_;
  std::map<std::string_view, prometheus::Counter*> counters_;
  std::atomic<uint64_t> windows_observed_ = 0;
  ProcessMeter process_;
};

}  // namespace pmu
