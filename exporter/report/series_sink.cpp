#include "report/series_sink.h"

#include <cmath>

namespace pmu {

void SeriesSink::start_family(std::string_view name, std::string_view help, prometheus::MetricType type) {
  family_.name = name;
  family_.help = help;
  family_.type = type;
  family_taken_ = false;
}

void SeriesSink::add_sample(double number, const Labels& first_labels, const Labels& last_labels) {
  if (!std::isfinite(number)) return;
  if (!family_taken_) take_family(family_);
  family_taken_ = true;

  sample_.label.resize(first_labels.size() + last_labels.size());
  auto label = sample_.label.begin();
  for (const Labels* labels : {&first_labels, &last_labels}) {
    for (const auto& [name, value] : *labels) {
      label->name = name;
      label->value = value;
      ++label;
    }
  }
  (family_.type == prometheus::MetricType::Counter ? sample_.counter.value : sample_.gauge.value) = number;
  take_sample(family_, sample_);
}

void SeriesSink::add_gauge(std::string_view name, std::string_view help, double number,
                           const Labels& labels) {
  start_family(name, help, prometheus::MetricType::Gauge);
  add_sample(number, labels);
}

void SeriesSink::add_counter(std::string_view name, std::string_view help, double number) {
  start_family(name, help, prometheus::MetricType::Counter);
  add_sample(number);
}

}  // namespace pmu
