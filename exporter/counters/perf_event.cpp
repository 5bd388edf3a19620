#include "counters/perf_event.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <thread>

#include "base/descriptor.h"

namespace pmu {
namespace {

// A group read gives these words, then a count for each member. The kernel caps it at 16 KiB.
enum Header : uint8_t { kMemberCount, kEnabled, kRunning, kHeaderWords };
using ReadBuffer = std::array<uint64_t, 2048>;

enum class Start : uint8_t { now, later };

// Returns an empty descriptor with errno set if the kernel refuses.
Descriptor open_event(const EventCode& code, const Attachment& attachment, int leader, Start start) {
  // config3 came with Linux 6.3, after the headers that we may be built with. Older kernels take the longer
  // structure as long as its tail is zero.
  constexpr size_t kConfig3Offset = 128;
  constexpr size_t kSize = kConfig3Offset + sizeof(uint64_t);
  perf_event_attr attr{};
  attr.size = kSize;
  attr.type = code.type;
  if (code.type == PERF_TYPE_BREAKPOINT) {
    attr.bp_type = static_cast<uint32_t>(code.config[0]);
  } else {
    attr.config = code.config[0];
  }
  attr.config1 = code.config[1];
  attr.config2 = code.config[2];
  attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attr.exclude_user = code.exclude_user;
  attr.exclude_kernel = code.exclude_kernel;
  attr.exclude_hv = code.exclude_hypervisor;
  attr.exclude_guest = code.exclude_guest;
  attr.exclude_host = code.exclude_host;
  attr.exclude_idle = code.exclude_idle;
  // Only a leader is ever disabled: the kernel leaves disabled siblings out when it checks that a group fits.
  attr.disabled = leader < 0 && start == Start::later;
  attr.inherit = attachment.kind == Attachment::Kind::command;
  attr.enable_on_exec = attr.inherit && attr.disabled;

  std::array<uint64_t, kSize / sizeof(uint64_t)> words{};
  std::memcpy(words.data(), &attr, std::min(sizeof attr, kConfig3Offset));
  words.back() = code.config[3];

  const pid_t owner = attachment.kind == Attachment::Kind::caller ? 0 : attachment.owner;
  const unsigned long flags =
      PERF_FLAG_FD_CLOEXEC | (attachment.kind == Attachment::Kind::cgroup ? PERF_FLAG_PID_CGROUP : 0);
  return Descriptor(
      static_cast<int>(syscall(SYS_perf_event_open, words.data(), owner, attachment.cpu, leader, flags)));
}

// Adds a member to the group, and returns 0 or an errno value.
int add_member(std::vector<Descriptor>& group, const EventCode& code, const Attachment& attachment,
               Start start) {
  Descriptor member = open_event(code, attachment, group.empty() ? -1 : group.front().get(), start);
  if (!member) return errno;
  group.push_back(std::move(member));
  return 0;
}

bool read_group(const std::vector<Descriptor>& group, ReadBuffer& buffer) {
  const size_t bytes = (kHeaderWords + group.size()) * sizeof(uint64_t);
  if (group.empty() || bytes > sizeof buffer) return false;
  const ssize_t size = TEMP_FAILURE_RETRY(read(group.front().get(), buffer.data(), bytes));
  return size == static_cast<ssize_t>(bytes) && buffer[kMemberCount] == group.size();
}

// Whether the group gets a turn, or with `never_waits` every turn.
bool runs_enough(const std::vector<Descriptor>& group, TrialDepth depth) {
  // On an idle PMU it runs at once. Beside another tool's rotating groups it must wait for some ticks.
  constexpr int kLooks = 50;
  constexpr std::chrono::milliseconds kPause(3);
  ReadBuffer first;
  ReadBuffer latest;
  if (!read_group(group, first)) return false;
  for (int look = 0; look < kLooks; ++look) {
    if (!read_group(group, latest)) return false;
    const uint64_t enabled = latest[kEnabled] - first[kEnabled];
    const uint64_t running = latest[kRunning] - first[kRunning];
    if (depth == TrialDepth::runs && (running > 0 || enabled == 0)) return true;
    if (depth == TrialDepth::never_waits && running < enabled) return false;
    std::this_thread::sleep_for(kPause);
  }
  return depth == TrialDepth::never_waits;
}

// While it lives the calling thread keeps to those of the CPUs that it was allowed on, if there are any.
class CpuVisit {
 public:
  explicit CpuVisit(std::span<const int> cpus) {
    if (sched_getaffinity(0, sizeof before_, &before_) != 0) return;
    cpu_set_t wanted{};
    for (const int cpu : cpus) {
      if (CPU_ISSET(cpu, &before_)) CPU_SET(cpu, &wanted);
    }
    has_arrived_ = sched_setaffinity(0, sizeof wanted, &wanted) == 0;
  }
  CpuVisit(const CpuVisit&) = delete;
  CpuVisit& operator=(const CpuVisit&) = delete;
  ~CpuVisit() {
    if (has_arrived_) sched_setaffinity(0, sizeof before_, &before_);
  }

  bool has_arrived() const { return has_arrived_; }

 private:
  cpu_set_t before_{};
  bool has_arrived_ = false;
};

class KernelGroup final : public OpenGroup {
 public:
  explicit KernelGroup(std::vector<Descriptor> members)
      : members_(std::move(members)), previous_(kHeaderWords + members_.size()) {}
  ~KernelGroup() override {
    // A BPF map lets go of a counter only some time after we do, and until then it would stay on the PMU.
    KernelGroup::set_enabled(false);
    // The leader goes last. Members that outlive it start to count on their own (perf_group_detach).
    while (!members_.empty()) members_.pop_back();
  }

  void set_enabled(bool enabled) override {
    ioctl(members_.front().get(), enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
  }

  void add_to(GroupReading& times, std::span<uint64_t> counts) override {
    ReadBuffer latest;
    if (!read_group(members_, latest)) {
      times.valid = false;
      return;
    }
    const auto growth = [&](size_t word) {
      // Intel's top-down counts are derived from 8-bit fractions, and rounding can take them back a little.
      const uint64_t previous = std::exchange(previous_[word], latest[word]);
      return latest[word] > previous ? latest[word] - previous : 0;
    };
    times.enabled_ns += growth(kEnabled);
    times.running_ns += growth(kRunning);
    for (size_t member = 0; member < members_.size(); ++member)
      counts[member] += growth(kHeaderWords + member);
  }

  std::vector<int> descriptors() const override {
    std::vector<int> numbers(members_.size());
    std::ranges::transform(members_, numbers.begin(), &Descriptor::get);
    return numbers;
  }

 private:
  std::vector<Descriptor> members_;
  std::vector<uint64_t> previous_;  // In the kernel's layout.
};

}  // namespace

std::unique_ptr<OpenGroup> open_group(std::span<const EventCode> members, const Attachment& attachment) {
  std::vector<Descriptor> group;
  group.reserve(members.size());
  for (const EventCode& code : members) {
    if (add_member(group, code, attachment, Start::later) != 0) return nullptr;
  }
  return std::make_unique<KernelGroup>(std::move(group));
}

// The leader is enabled from the start, since Arm's driver leaves a disabled one out of its check.
Trial try_group(std::span<const EventCode> members, const Attachment& attachment, TrialDepth depth) {
  std::optional<CpuVisit> visit;
  if (depth != TrialDepth::opens && attachment.trial_cpus &&
      !visit.emplace(*attachment.trial_cpus).has_arrived())
    depth = TrialDepth::opens;
  std::vector<Descriptor> group;
  Trial trial;
  for (const EventCode& code : members) {
    trial.error = add_member(group, code, attachment, Start::now);
    if (trial.error != 0) break;
  }
  trial.working = group.size();
  if (depth == TrialDepth::opens || group.empty() || runs_enough(group, depth)) return trial;

  // Something else holds counters. Build the group again, to find the member that stops it.
  const size_t stalled_size = group.size();
  group.clear();
  for (size_t member = 0; member + 1 < stalled_size; ++member) {
    const int error = add_member(group, members[member], attachment, Start::now);
    if (error != 0 || !runs_enough(group, depth)) return {.working = member, .error = error};
  }
  return {.working = stalled_size - 1, .error = 0};
}

}  // namespace pmu
