#include "host/usage.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

namespace pmu {

// proc_stat(5): after "cpuN" come user, nice, system, idle and iowait, in clock ticks.
std::map<int, double> read_idle_seconds(const Roots& roots) {
  constexpr size_t kIdle = 4;
  constexpr size_t kWaiting = 5;
  const std::string text = read_file(roots.procfs + "/stat").value_or("");
  std::map<int, double> seconds;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with("cpu")) break;
    const std::vector<std::string_view> words = split(line, ' ');
    const std::optional<uint64_t> cpu = parse_unsigned(words.front().substr(3));
    if (!cpu || words.size() <= kWaiting) continue;
    const double ticks = parse_double(words[kIdle]).value_or(0) + parse_double(words[kWaiting]).value_or(0);
    seconds[static_cast<int>(*cpu)] = ticks / static_cast<double>(sysconf(_SC_CLK_TCK));
  }
  return seconds;
}

ChildrenUsage read_children_usage() {
  const auto to_seconds = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return {to_seconds(usage.ru_utime), to_seconds(usage.ru_stime),
          static_cast<double>(usage.ru_minflt + usage.ru_majflt)};
}

}  // namespace pmu
