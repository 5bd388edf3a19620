#include "host/cpu_list.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace pmu {

std::optional<CpuList> parse_cpu_list(std::string_view text) {
  std::vector<std::pair<int, int>> spans;
  for (const std::string_view piece : split(text, ',')) {
    const size_t dash = piece.find('-');
    const auto first = parse_unsigned(trim(piece.substr(0, dash)));
    const auto last = dash == std::string_view::npos ? first : parse_unsigned(trim(piece.substr(dash + 1)));
    if (!first || !last || *first > *last || *last > uint64_t{kHighestCpuNumber}) return std::nullopt;
    spans.emplace_back(*first, *last);
  }
  std::ranges::sort(spans);
  CpuList cpus;
  for (const auto& [first, last] : spans) {
    for (int cpu = cpus.empty() ? first : std::max(first, cpus.back() + 1); cpu <= last; ++cpu) {
      cpus.push_back(cpu);
    }
  }
  return cpus;
}

std::string format_cpu_list(const CpuList& cpus) {
  std::vector<std::string> spans;
  for (size_t first = 0; first < cpus.size();) {
    size_t last = first;
    while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
    spans.push_back(std::to_string(cpus[first]));
    if (last > first) spans.back().append("-").append(std::to_string(cpus[last]));
    first = last + 1;
  }
  return join(spans, ",");
}

bool contains(const CpuList& cpus, int cpu) {
  return std::ranges::binary_search(cpus, cpu);
}

}  // namespace pmu
