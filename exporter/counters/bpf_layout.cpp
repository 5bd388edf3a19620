#include "counters/bpf_layout.h"

#include <algorithm>
#include <bit>
#include <set>

namespace pmu {
namespace {

constexpr size_t kFewestSlots = 64;
constexpr unsigned kCacheLineWords = 8;
// A shard for each CPU keeps CPUs from fighting over cache lines, but every shard is read in each window.
// So CPUs share shards as far as is needed to keep a half within this size.
constexpr size_t kHalfBytes = size_t{2} << 20;

}  // namespace

size_t BpfLayout::total_words() const {
  return size_t{2} * shape.shards * shape.slots * shape.row_stride;
}

size_t BpfLayout::map_bytes() const {
  constexpr size_t kHashEntryBytes = 80;     // struct htab_elem, the key, the value and a bucket.
  constexpr size_t kCounterEntryBytes = 72;  // A pointer and struct bpf_event_entry.
  constexpr size_t kProgressBytes = 2 * sizeof(uint64_t);
  const size_t per_cpu = (shape.counters * kCounterEntryBytes) + (shape.row_words * kProgressBytes);
  return (total_words() * sizeof(uint64_t)) + (shape.slots * kHashEntryBytes) + (shape.cpus * per_cpu);
}

BpfLayout lay_out_maps(const std::vector<WantedGroup>& groups, size_t slots) {
  BpfLayout layout;
  BpfShape& shape = layout.shape;
  std::set<int> cpus;
  for (const WantedGroup& group : groups) {
    const auto counters = static_cast<unsigned>(group.members.size());
    layout.groups.push_back(
        {.first_counter = shape.counters, .counters = counters, .first_word = shape.row_words});
    shape.counters += counters;
    shape.row_words += kFirstCountWord + counters;
    shape.largest_group = std::max(shape.largest_group, counters);
    for (const WantedGroup::OnCpu& on_cpu : group.cpus) cpus.insert(on_cpu.cpu);
  }
  layout.cpus.assign(cpus.begin(), cpus.end());
  shape.cpus = layout.cpus.back() + 1;
  shape.groups = groups.size();
  shape.row_stride = (shape.row_words + kCacheLineWords - 1) / kCacheLineWords * kCacheLineWords;
  shape.slots = std::bit_ceil(std::max(slots, kFewestSlots));
  const size_t shard_bytes = sizeof(uint64_t) * shape.slots * shape.row_stride;
  shape.shards = std::clamp<size_t>(kHalfBytes / shard_bytes, 1, shape.cpus);
  return layout;
}

}  // namespace pmu
