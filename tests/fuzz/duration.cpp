#include "yaml/duration.h"

#include "target.h"

namespace pmu {

void fuzz(std::string_view text) {
  const std::optional<std::chrono::nanoseconds> duration = parse_duration(text);
  if (!duration) return;
  require(duration->count() >= 0, "not negative");
  require(*duration <= std::chrono::years(100), "at most a century");
}

}  // namespace pmu
