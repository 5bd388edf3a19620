#include "counters/bpf_program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "base/text.h"

namespace pmu {
namespace {

// libbpf, like the system calls, sets errno.
void require(bool succeeded, const char* step) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), step);
}

// libbpf would print to stderr, also about refusals that we expect and explain.
int log_from_libbpf(libbpf_print_level level, const char* format, va_list arguments) {
  if (level == LIBBPF_DEBUG) return 0;
  std::array<char, 8192> text{};
  const int size = std::vsnprintf(text.data(), text.size(), format, arguments);
  spdlog::debug("{}", trim(text.data()));
  return size;
}

Descriptor open_switch_event(int cpu) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_CGROUP_SWITCHES;
  attributes.sample_period = 1;
  return Descriptor(
      static_cast<int>(syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

}  // namespace

BpfProgram::BpfProgram(const std::vector<WantedGroup>& groups, BpfLayout layout, bool cgroup_v1)
    : layout_(std::move(layout)) {
  load(cgroup_v1);
  fill_maps(groups);
  const size_t bytes = layout_.total_words() * sizeof(uint64_t);
  void* totals = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, map_descriptor("totals"), 0);
  require(totals != MAP_FAILED, "mapping the BPF program's totals");
  totals_.reset(static_cast<uint64_t*>(totals), [bytes](uint64_t* words) { munmap(words, bytes); });
  attach();
}

// A map keeps these events alive until an RCU grace period has passed, which can take seconds.
BpfProgram::~BpfProgram() {
  for (const Descriptor& event : switch_events_) ioctl(event.get(), PERF_EVENT_IOC_DISABLE, 0);
}

void BpfProgram::load(bool cgroup_v1) {
  libbpf_set_print(log_from_libbpf);
  const std::span<const unsigned char> image = cgroup_v1 ? bpf_object_v1() : bpf_object_v2();
  bpf_object_open_opts options{};
  options.sz = sizeof options;
  options.object_name = "pmu";
  bpf_object* object = bpf_object__open_mem(image.data(), image.size(), &options);
  require(object != nullptr, "opening the BPF program");
  object_.reset(object, bpf_object__close);

  const BpfShape& shape = layout_.shape;
  const std::array<std::pair<const char*, size_t>, 7> sizes{{
      {"switch_events", shape.cpus},
      {"counters", shape.cpus * shape.counters},
      {"groups", shape.groups},
      {"slot_of_cgroup", shape.slots},
      {"progress", shape.row_words},
      {"cpu_state", 1},
      {"totals", layout_.total_words()},
  }};
  for (const auto& [name, entries] : sizes) {
    bpf_map* map = bpf_object__find_map_by_name(object_.get(), name);
    require(map != nullptr && bpf_map__set_max_entries(map, entries) == 0, "sizing a BPF map");
  }
  bpf_map* constants = bpf_object__find_map_by_name(object_.get(), "pmu.rodata");
  require(constants != nullptr && bpf_map__set_initial_value(constants, &shape, sizeof shape) == 0,
          "setting the BPF program's constants");
  require(bpf_object__load(object_.get()) == 0, "loading the BPF program");
}

void BpfProgram::fill_maps(const std::vector<WantedGroup>& groups) {
  const int group_map = map_descriptor("groups");
  const int counter_map = map_descriptor("counters");
  for (uint32_t index = 0; index < groups.size(); ++index) {
    const BpfGroup& place = layout_.groups[index];
    require(bpf_map_update_elem(group_map, &index, &place, BPF_ANY) == 0, "describing a group to BPF");
    for (const WantedGroup::OnCpu& on_cpu : groups[index].cpus) {
      uint32_t counter = (on_cpu.cpu * layout_.shape.counters) + place.first_counter;
      for (const size_t member : groups[index].members) {
        require(bpf_map_update_elem(counter_map, &counter, &on_cpu.descriptors.at(member), BPF_ANY) == 0,
                "handing a counter to BPF");
        ++counter;
      }
    }
  }
}

// Unlike the sched_switch tracepoint, this event leaves excluded CPUs alone, and stays quiet between tasks
// of one cgroup.
void BpfProgram::attach() {
  const int program = program_descriptor("on_cgroup_switch");
  for (const int cpu : layout_.cpus) {
    Descriptor event = open_switch_event(cpu);
    require(static_cast<bool>(event), "opening the cgroup-switches event");
    require(ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, program) == 0, "attaching the BPF program");
    const int number = event.get();
    require(bpf_map_update_elem(map_descriptor("switch_events"), &cpu, &number, BPF_ANY) == 0,
            "handing the cgroup-switches event to BPF");
    switch_events_.push_back(std::move(event));
  }
}

void BpfProgram::watch(uint64_t cgroup_id, uint32_t slot) {
  // The slot's previous cgroup may have run since the window began.
  const size_t stride = layout_.shape.row_stride;
  for (size_t index = 0; index < layout_.shape.shards; ++index) {
    std::ranges::fill(shard(current_half_, index).subspan(slot * stride, stride), 0);
  }
  require(bpf_map_update_elem(map_descriptor("slot_of_cgroup"), &cgroup_id, &slot, BPF_ANY) == 0,
          "adding a cgroup to the BPF map");
}

void BpfProgram::forget(uint64_t cgroup_id) {
  bpf_map_delete_elem(map_descriptor("slot_of_cgroup"), &cgroup_id);
}

BpfProgram::Collected BpfProgram::collect(std::span<uint64_t> rows) {
  const uint64_t finished_half = std::exchange(current_half_, 1 - current_half_);
  const int program = program_descriptor("on_window_end");
  Collected collected;
  for (const int cpu : layout_.cpus) {
    bpf_test_run_opts run{};
    run.sz = sizeof run;
    run.ctx_in = &current_half_;
    run.ctx_size_in = sizeof current_half_;
    run.flags = BPF_F_TEST_RUN_ON_CPU;
    run.cpu = cpu;
    if (bpf_prog_test_run_opts(program, &run) != 0) collected.from_every_cpu = false;
    collected.missed_switches += run.retval;
  }
  for (size_t index = 0; index < layout_.shape.shards; ++index) {
    const std::span<uint64_t> words = shard(finished_half, index);
    for (size_t word = 0; word < words.size(); ++word) {
      if (words[word] != 0) rows[word] += std::exchange(words[word], 0);
    }
  }
  return collected;
}

int BpfProgram::map_descriptor(const char* name) const {
  return bpf_object__find_map_fd_by_name(object_.get(), name);
}

int BpfProgram::program_descriptor(const char* name) const {
  return bpf_program__fd(bpf_object__find_program_by_name(object_.get(), name));
}

std::span<uint64_t> BpfProgram::shard(size_t half, size_t index) const {
  const size_t words = size_t{layout_.shape.slots} * layout_.shape.row_stride;
  return std::span(totals_.get(), layout_.total_words())
      .subspan(((half * layout_.shape.shards) + index) * words, words);
}

}  // namespace pmu
