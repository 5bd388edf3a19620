#pragma once

#include <doctest/doctest.h>

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/input_error.h"
#include "model/snapshot.h"

namespace pmu::test {

// bcrypt at the lowest cost, of "secret" and of "other".
inline const std::string kSecretHash = "$2b$04$7AQ/4T/ojVMLyz1u5.rIaed2nsML7e5oBOWHS3KNJZw0q78wV4FPK";
inline const std::string kOtherHash = "$2b$04$bdsCGryfw8ItR/AcrrqAX.tMGAKQ1..coOvLZo4rGGGmA/x6p3kNW";

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Requires an InputError whose message holds `part`.
template <typename Action>
void check_refusal(const Action& action, const std::string& part) {
  std::string message = "it was accepted";
  try {
    action();
  } catch (const InputError& error) {
    message = error.what();
  }
  CHECK_MESSAGE(contains(message, part), "expected '", part, "', but: ", message);
}

// A window of one second that ended at second 100 since boot.
class Window {
 public:
  static constexpr std::chrono::seconds kEnd{100};

  Window() {
    table.cpu = {"GenuineIntel", "Xeon", "sapphirerapids"};
    snapshot.window_seconds = 1;
    snapshot.end_timestamp_seconds = 1700000000.5;
    snapshot.ended_at = kEnd;
    snapshot.interval = std::chrono::seconds(1);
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
    snapshot.values.insert(snapshot.values.end(), values.begin(), values.end());
    snapshot.coverage.push_back(coverage);
    table.value_count = snapshot.values.size();
    return *this;
  }

  std::shared_ptr<const Snapshot> finish() {
    snapshot.table = std::make_shared<SeriesTable>(table);
    return std::make_shared<Snapshot>(snapshot);
  }

  static std::shared_ptr<const std::vector<Labels>> places(std::vector<Labels> labels) {
    return std::make_shared<std::vector<Labels>>(std::move(labels));
  }

  SeriesTable table;
  Snapshot snapshot;
};

}  // namespace pmu::test
