#include "report/process_usage.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <array>
#include <chrono>
#include <cmath>
#include <ctime>

#include "base/files.h"
#include "base/text.h"
#include "model/clock.h"

namespace pmu {
namespace {

constexpr const char* kDescriptorFolder = "/proc/self/fd";

std::optional<double> scaled_field(const std::vector<std::string_view>& fields, size_t index, double factor) {
  const auto number = index < fields.size() ? parse_unsigned(fields[index]) : std::nullopt;
  if (!number) return std::nullopt;
  return static_cast<double>(*number) * factor;
}

std::optional<double> read_start_timestamp() {
  // proc_pid_stat(5): field 22, counted here from field 3, since the name before that can hold spaces.
  constexpr size_t kStartField = 19;
  const std::string status = read_value("/proc/self/stat");
  const auto fields = split(std::string_view(status).substr(status.rfind(')') + 1), ' ');
  const auto since_boot = scaled_field(fields, kStartField, 1 / static_cast<double>(sysconf(_SC_CLK_TCK)));
  if (!since_boot) return std::nullopt;
  const Moment now = read_clocks();
  return std::round((to_seconds(now.wall - now.since_boot) + *since_boot) * 100) / 100;
}

std::optional<double> count_descriptors(const Descriptor& folder) {
  struct stat status{};
  if (fstat(folder.get(), &status) != 0) return std::nullopt;
  // Since Linux 6.2 the size is the count, which saves listing many thousands of counters.
  if (status.st_size > 0) return status.st_size;
  const size_t listed = list_folder(kDescriptorFolder).size();
  if (listed == 0) return std::nullopt;
  return listed - 1;  // One is the listing's own.
}

}  // namespace

ProcessMeter::ProcessMeter()
    : memory_file_(open("/proc/self/statm", O_RDONLY | O_CLOEXEC)),
      descriptor_folder_(open(kDescriptorFolder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)),
      start_timestamp_seconds_(read_start_timestamp()) {}

ProcessUsage ProcessMeter::read() const {
  ProcessUsage usage{.open_descriptors = count_descriptors(descriptor_folder_),
                     .start_timestamp_seconds = start_timestamp_seconds_};
  if (timespec used{}; clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used) == 0) {
    usage.cpu_seconds = to_seconds(std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec));
  }
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) usage.descriptor_limit = limit.rlim_cur;

  std::array<char, 64> text{};
  if (const ssize_t size = pread(memory_file_.get(), text.data(), text.size(), 0); size > 0) {
    const auto pages = split(std::string_view(text.data(), size), ' ');
    usage.virtual_bytes = scaled_field(pages, 0, getpagesize());
    usage.resident_bytes = scaled_field(pages, 1, getpagesize());
  }
  return usage;
}

}  // namespace pmu
