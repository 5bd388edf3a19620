#include "host/cpu_list.h"

#include <algorithm>
#include <functional>

#include "target.h"

namespace pmu {

void fuzz(std::string_view text) {
  const std::optional<CpuList> cpus = parse_cpu_list(text);
  if (!cpus || cpus->empty()) return;
  require(std::ranges::adjacent_find(*cpus, std::greater_equal()) == cpus->end(), "sorted, with no repeats");
  require(cpus->front() >= 0 && cpus->back() <= kHighestCpuNumber, "within the limits");
  require(parse_cpu_list(format_cpu_list(*cpus)) == cpus, "reads back what it writes");
}

}  // namespace pmu
