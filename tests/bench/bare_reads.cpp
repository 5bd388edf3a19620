// bare-reads MILLISECONDS TYPE:CONFIG...
// The least that a sampler can do: opens the events as one group on each CPU, and reads each in every window.

#include <err.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace {

int open_group(std::span<const std::string> events, int cpu) {
  long leader = -1;
  for (const std::string& event : events) {
    perf_event_attr attr{};
    attr.size = sizeof attr;
    attr.type = std::stoul(event);
    attr.config = std::stoull(event.substr(event.find(':') + 1));
    attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.disabled = leader < 0;
    const long opened = syscall(SYS_perf_event_open, &attr, -1, cpu, leader, 0);
    if (opened < 0) err(1, "%s on CPU %d", event.c_str(), cpu);
    if (leader < 0) leader = opened;
  }
  // Only enabling the leader puts members of another PMU on the CPU too.
  if (syscall(SYS_ioctl, leader, PERF_EVENT_IOC_ENABLE, 0) != 0) err(1, "enable");
  return static_cast<int>(leader);
}

}  // namespace

int main(int count, char** arguments) {
  if (count < 3) errx(2, "usage: bare-reads MILLISECONDS TYPE:CONFIG...");
  const std::chrono::milliseconds window(std::stoi(arguments[1]));
  const std::vector<std::string> events(arguments + 2, arguments + count);
  std::vector<int> leaders(std::thread::hardware_concurrency());
  for (int cpu = 0; int& leader : leaders) leader = open_group(events, cpu++);

  constexpr size_t kHeaderWords = 3;
  std::vector<uint64_t> words(kHeaderWords + events.size());
  for (auto deadline = std::chrono::steady_clock::now();; deadline += window) {
    std::this_thread::sleep_until(deadline);
    for (const int leader : leaders) {
      if (read(leader, words.data(), words.size() * sizeof(uint64_t)) < 0) err(1, "read");
    }
  }
}
