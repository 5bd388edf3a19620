// Splits per-CPU counters by cgroup. Whenever a CPU leaves a cgroup, and at the end of a window, what the
// counters gained is added to the row of the running task's cgroup and of each watched ancestor.
//
// The totals come in two halves. A CPU changes halves at the end of a window, so the exporter reads and
// clears a half that nobody writes. The two entry points never interrupt each other: the first runs with
// interrupts off, and the second in an interrupt or with preemption off.
//
// Functions that are not static are verified once each, not once for each turn of their callers' loops.

#include "shared.h"

typedef unsigned int u32;
typedef unsigned long long u64;

#define SECTION(name) __attribute__((section(name), used))
#define VERIFIED_ONCE __attribute__((noinline))

// The few numbers and types needed from include/uapi/linux/bpf.h, which never change.
enum { kHashMap = 1, kArrayMap = 2, kPerfEventArrayMap = 4, kPerCpuArrayMap = 6 };
enum { kMappable = 1 << 10 };

struct CounterValue {
  u64 count;
  u64 enabled;
  u64 running;
};

static void* (*const map_lookup_elem)(void* map, const void* key) = (void*)1;
static u32 (*const get_smp_processor_id)(void) = (void*)8;
static long (*const perf_event_read_value)(void* map, u64 index, struct CounterValue*, u32 size) = (void*)55;

// libbpf reads a map's definition from its type. The exporter sets the number of entries.
#define MAP(name, kind, flags, Key, Value) \
  struct {                                 \
    int (*type)[kind];                     \
    int (*map_flags)[flags];               \
    int (*key_size)[sizeof(Key)];          \
    int (*value_size)[sizeof(Value)];      \
  } name SECTION(".maps")

// One word of a row, as one CPU last saw it.
struct Progress {
  u64 latest;
  u64 gain;
};

struct CpuState {
  u64 switches_seen;
  u32 half;
};

MAP(switch_events, kPerfEventArrayMap, 0, u32, u32);
MAP(counters, kPerfEventArrayMap, 0, u32, u32);  // By CPU, then counter.
MAP(groups, kArrayMap, 0, u32, struct BpfGroup);
MAP(slot_of_cgroup, kHashMap, 0, u64, u32);
MAP(progress, kPerCpuArrayMap, 0, u32, struct Progress);
MAP(cpu_state, kPerCpuArrayMap, 0, u32, struct CpuState);
MAP(totals, kArrayMap, kMappable, u32, u64);  // By half, shard, slot, then word.

const volatile struct BpfShape shape = {};

// The kernel lets only programs under a GPL-compatible licence read counters.
char program_license[] SECTION("license") = "Dual BSD/GPL";

enum { kMostLevels = 128 };

static __attribute__((always_inline)) struct CpuState* this_cpu(void) {
  const u32 only = 0;
  return map_lookup_elem(&cpu_state, &only);
}

// Returns whether the word moved. Times that are read without the kernel's lock can step back a little.
static __attribute__((always_inline)) int advance(u32 word, u64 value) {
  struct Progress* seen = map_lookup_elem(&progress, &word);
  if (!seen) return 0;
  if ((long long)(value - seen->latest) <= 0) return 0;
  seen->gain += value - seen->latest;
  seen->latest = value;
  return 1;
}

VERIFIED_ONCE int read_member(u32 counter, u32 word) {
  struct CounterValue value;
  if (perf_event_read_value(&counters, counter, &value, sizeof value) != 0) return 0;
  return advance(word, value.count);
}

// Members are read one by one. That suits Intel's top-down events too: reading any of them folds the
// hardware's fractions into the counts of all, which only ever grow.
VERIFIED_ONCE int read_group(u32 index) {
  const struct BpfGroup* group = map_lookup_elem(&groups, &index);
  if (!group) return 0;
  const u32 first = get_smp_processor_id() * shape.counters + group->first_counter;
  struct CounterValue value;
  // This fails for a group of another core type.
  if (perf_event_read_value(&counters, first, &value, sizeof value) != 0) return 0;
  advance(group->first_word + kEnabledWord, value.enabled);
  if (!advance(group->first_word + kRunningWord, value.running)) return 0;
  advance(group->first_word + kFirstCountWord, value.count);
  for (u32 member = 1; member < shape.largest_group && member < group->counters; ++member) {
    read_member(first + member, group->first_word + kFirstCountWord + member);
  }
  return 0;
}

VERIFIED_ONCE int book_to_cgroup(u64 id) {
  const u32* slot = map_lookup_elem(&slot_of_cgroup, &id);
  if (!slot) return 0;
  const struct CpuState* cpu = this_cpu();
  if (!cpu) return 0;
  const u32 shard = get_smp_processor_id() * shape.shards / shape.cpus;
  const u32 row = ((cpu->half * shape.shards + shard) * shape.slots + *slot) * shape.row_stride;
  for (u32 word = 0; word < shape.row_words; ++word) {
    const u32 in_row = word;
    const u32 in_totals = row + word;
    const struct Progress* seen = map_lookup_elem(&progress, &in_row);
    u64* total = map_lookup_elem(&totals, &in_totals);
    if (!seen || !total) return 0;
    if (seen->gain != 0) __sync_fetch_and_add(total, seen->gain);
  }
  return 0;
}

VERIFIED_ONCE int clear_gains(void) {
  for (u32 word = 0; word < shape.row_words; ++word) {
    const u32 in_row = word;
    struct Progress* seen = map_lookup_elem(&progress, &in_row);
    if (!seen) return 0;
    seen->gain = 0;
  }
  return 0;
}

#ifdef CGROUP_V1

// The helpers know only v2, so this follows the kernel's own pointers. libbpf finds the real offsets of
// these members in the kernel's BTF.
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct kernfs_node {
  u64 id;
};
struct cgroup {
  struct kernfs_node* kn;
};
struct cgroup_subsys_state {
  struct cgroup* cgroup;
  struct cgroup_subsys_state* parent;
};
struct css_set {
  struct cgroup_subsys_state* subsys[1];
};
struct task_struct {
  struct css_set* cgroups;
};
#pragma clang attribute pop
enum cgroup_subsys_id { perf_event_cgrp_id };

static struct task_struct* (*const get_current_task)(void) = (void*)35;
static long (*const probe_read_kernel)(void* to, u32 size, const void* from) = (void*)113;

// Zero if the address cannot be read.
#define READ_KERNEL(address)                          \
  ({                                                  \
    __typeof__(*(address)) copy;                      \
    probe_read_kernel(&copy, sizeof copy, (address)); \
    copy;                                             \
  })

static __attribute__((always_inline)) void book_to_ancestors(void) {
  enum { kValueOfEnumerator = 1 };
  const u64 controller =
      __builtin_preserve_enum_value(*(enum cgroup_subsys_id*)perf_event_cgrp_id, kValueOfEnumerator);
  struct task_struct* task = get_current_task();
  struct css_set* set = READ_KERNEL(&task->cgroups);
  struct cgroup_subsys_state** states = set->subsys;
  struct cgroup_subsys_state* state = READ_KERNEL(states + controller);
  for (u32 level = 0; level < kMostLevels && state; ++level) {
    struct cgroup* cgroup = READ_KERNEL(&state->cgroup);
    struct kernfs_node* folder = READ_KERNEL(&cgroup->kn);
    book_to_cgroup(READ_KERNEL(&folder->id));
    state = READ_KERNEL(&state->parent);
  }
}

#else

static u64 (*const get_current_ancestor_cgroup_id)(int level) = (void*)123;

// Levels and ids are the host's, whatever cgroup namespace the task or the exporter is in.
static __attribute__((always_inline)) void book_to_ancestors(void) {
  for (int level = 0; level < kMostLevels; ++level) {
    const u64 id = get_current_ancestor_cgroup_id(level);
    if (id == 0) return;
    book_to_cgroup(id);
  }
}

#endif

VERIFIED_ONCE int book_gains(void) {
  for (u32 group = 0; group < shape.groups; ++group) read_group(group);
  book_to_ancestors();
  return clear_gains();
}

// Runs on the cgroup-switches event, while the outgoing task is still the current one.
SECTION("perf_event") int on_cgroup_switch(void* context) {
  book_gains();
  struct CpuState* cpu = this_cpu();
  if (cpu) ++cpu->switches_seen;
  return 0;  // No sample is written.
}

// Never attached: the exporter runs it on each CPU, with the half that the next window goes to. Returns
// the number of switches at which the kernel did not run the program, as it does not while a preempted task
// is in the middle of a BPF map operation (bpf_prog_active).
SECTION("raw_tp") int on_window_end(const u64* arguments) {
  const u32 next_half = arguments[0];
  book_gains();
  struct CpuState* cpu = this_cpu();
  if (!cpu) return 0;
  cpu->half = next_half;
  struct CounterValue switches;
  if (perf_event_read_value(&switch_events, get_smp_processor_id(), &switches, sizeof switches) != 0)
    return 0;
  const u64 missed = switches.count - cpu->switches_seen;
  cpu->switches_seen = switches.count;
  return missed;
}
