#pragma once

#include <prometheus/metric_family.h>

#include <string_view>

#include "model/snapshot.h"

namespace pmu {

// Takes series one at a time as prometheus-cpp's values. One family and one sample are filled again and
// again, so a page of any size passes through in constant memory. All text must be valid (valid_text.h).
class SeriesSink {
 public:
  SeriesSink() = default;
  SeriesSink(const SeriesSink&) = delete;
  SeriesSink& operator=(const SeriesSink&) = delete;
  virtual ~SeriesSink() = default;

  // A family that gets no sample is left out.
  void start_family(std::string_view name, std::string_view help, prometheus::MetricType type);

  // A number that is not finite is left out.
  void add_sample(double number, const Labels& first_labels = {}, const Labels& last_labels = {});

  // A whole family of one sample.
  void add_gauge(std::string_view name, std::string_view help, double number, const Labels& labels = {});
  void add_counter(std::string_view name, std::string_view help, double number);

 private:
  // `family` holds no samples: they follow.
  virtual void take_family(const prometheus::MetricFamily& family) = 0;
  virtual void take_sample(const prometheus::MetricFamily& family,
                           const prometheus::ClientMetric& sample) = 0;

  prometheus::MetricFamily family_;
  prometheus::ClientMetric sample_;
  bool family_taken_ = false;
};

}  // namespace pmu
