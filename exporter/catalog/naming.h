#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/rows.h"

namespace pmu {

// What a ScaleUnit, such as "100%" or "6.1e-5MiB", makes of a raw value.
struct Unit {
  std::string suffix;  // Of the series: ratio, bytes_per_second.
  double to_base = 1;
  std::string display_name;  // perf's.
  double to_display = 1;
  bool is_mended = false;  // The table rounds or mislabels the scale.
};

// In a table, Mb is not MB, nor is mW MW. People who write a config mean no such difference.
enum class Spelling : uint8_t { exact, any_case };

// Lower case, with "pct" for % and one _ for each run of anything else that a series name cannot hold.
std::string series_word(std::string_view text);

// Joins the two without doubling words that the name ends with and the suffix starts with.
std::string with_suffix(const std::string& name, const std::string& suffix);

// The unit's suffix for a value that grows with the window to the given power.
std::string rate_suffix(const Unit& unit, int window_power);

// The words of series names, from events/units.json and events/respellings.json.
class Vocabulary {
 public:
  Vocabulary() = default;
  Vocabulary(std::vector<Row> units, std::vector<Row> respellings);

  // The leading number may be left out. A unit that we don't know is its own suffix, and is not converted.
  Unit unit_of(std::string_view scale_unit, Spelling spelling = Spelling::exact) const;

  // series_word, with the words that promtool rejects replaced.
  std::string respell(const std::string& metric_name) const;

 private:
  std::vector<Row> units_;
  std::vector<Row> respellings_;
};

}  // namespace pmu
