#pragma once

#include <doctest/doctest.h>

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/snapshot.h"
#include "web_fixtures.h"

namespace pmu::test {

// A window of one second that ended at second 100 since boot.
class Window {
 public:
  static constexpr std::chrono::seconds kEnd{100};

  Window() {
    table.cpu = {"GenuineIntel", "Xeon", "sapphirerapids"};
    snapshot.window_seconds = 1;
    snapshot.end_timestamp_seconds = 1700000000.5;
    snapshot.ended_at = kEnd;
  }

  // Unless the metric has places, its values are those of sockets 0, 1 and so on.
  Window& add(Metric metric, const std::vector<Value>& values, double coverage = 1) {
    if (!metric.places) {
      std::vector<Labels> sockets(values.size());
      for (size_t index = 0; index < values.size(); ++index)
        sockets[index] = {{"socket", std::to_string(index)}};
      metric.places = places(sockets);
    }
    metric.first_value = snapshot.values.size();
    table.metrics.push_back(std::move(metric));
    for (const Value& value : values) snapshot.values.emplace_back(value).coverage = coverage;
    table.value_count = snapshot.values.size();
    return *this;
  }

  std::shared_ptr<const Snapshot> finish() {
    snapshot.table = std::make_shared<SeriesTable>(table);
    return std::make_shared<Snapshot>(snapshot);
  }

  SamplerStatus status() { return {.window = finish(), .fresh_until = kEnd + std::chrono::seconds(3)}; }

  static std::shared_ptr<const std::vector<Labels>> places(std::vector<Labels> labels) {
    return std::make_shared<std::vector<Labels>>(std::move(labels));
  }

  SeriesTable table;
  Snapshot snapshot;
};

}  // namespace pmu::test
