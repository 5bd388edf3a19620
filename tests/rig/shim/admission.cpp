#include "admission.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>

#include "scheduling.h"

namespace sim {
namespace {

constexpr u64 kSlots = 0x0400;           // Intel's pseudo-encoding of the slots counter.
constexpr u64 kCacheEvent = 1ULL << 63;  // Keeps PERF_TYPE_HW_CACHE apart from raw encodings.

}  // namespace

bool is_orphan(const Event& e) {
  return e.leader == &e && (e.need.counters & kMetricCounters);
}

int resolve(Event& e) {
  const perf_event_attr& a = e.attr;
  if (a.read_format >= PERF_FORMAT_LOST << 1) return EINVAL;
  if (e.cpu < -1 || e.cpu >= machine().possible || (e.cpu == -1 && e.pid == -1)) return EINVAL;
  bool online = e.cpu == -1 || machine().socket.contains(e.cpu);

  bool generic = a.type == PERF_TYPE_HARDWARE || a.type == PERF_TYPE_HW_CACHE;
  unsigned type = generic ? a.config >> 32 : a.type;
  auto serves_cpu = [&](const Pmu& p) { return e.cpu == -1 || !online || p.host.contains(e.cpu); };
  auto found = std::ranges::find_if(machine().pmus, [&](const Pmu& p) {
    if (generic && !p.core()) return false;
    if (generic && !type) return serves_cpu(p);
    return p.type == type || (type == PERF_TYPE_RAW && p.core());
  });
  if (found == machine().pmus.end()) return ENOENT;
  const Pmu& pmu = *(e.pmu = &*found);

  if (!online) return ENODEV;
  if (!serves_cpu(pmu)) return pmu.core() ? ENOENT : ENODEV;
  if (e.pid != -1 && !pmu.core() && !pmu.software()) return EINVAL;
  if (a.sample_period) return pmu.core() ? EOPNOTSUPP : EINVAL;
  bool excludes = a.exclude_user || a.exclude_kernel || a.exclude_hv || a.exclude_idle || a.exclude_host ||
                  a.exclude_guest;
  if (excludes && !pmu.core() && pmu.driver != "software") return EINVAL;
  e.host = e.cpu == -1 ? -1 : pmu.host.at(e.cpu);

  if (a.type == PERF_TYPE_HW_CACHE) {
    auto raw = pmu.cache_events.find(uint32_t(a.config));
    if (raw == pmu.cache_events.end()) {
      e.config[0] = kCacheEvent | uint32_t(a.config);
      e.need = {pmu.general};
      return 0;
    }
    e.config[0] = raw->second;
  } else if (generic) {
    if (uint32_t(a.config) >= PERF_COUNT_HW_MAX) return EINVAL;
    if (!pmu.generic.contains(uint32_t(a.config))) return ENOENT;
    e.config[0] = pmu.generic.at(uint32_t(a.config));
  } else {
    std::array<u64, 3> given{a.config, a.config1, a.config2};
    for (int i = 0; i < 3; i++) e.config[i] = given[i] & pmu.format[i];
    e.stray_bits = e.config != given;
    if (e.stray_bits && machine().strict) return EINVAL;
  }
  if (pmu.unlimited()) {
    if (pmu.driver == "software") return e.config[0] < PERF_COUNT_SW_MAX ? 0 : ENOENT;
    return pmu.listed.contains(a.config) ? 0 : EINVAL;
  }

  e.need = need_of(pmu, e.config[0], e.config[1]);
  if (!e.need.counters) return EINVAL;
  for (const Synonym& s : pmu.synonyms)
    if ((e.config[0] & s.mask) == s.match) e.config[0] ^= s.match ^ s.canonical;
  return 0;
}

int check_group(const Event& e, const Event& leader) {
  if (leader.leader != &leader || leader.host != e.host || leader.pid != e.pid) return EINVAL;
  if (e.attr.pinned || e.attr.exclusive) return EINVAL;
  if (e.pmu->software()) return 0;
  if (const Pmu* hardware = leader.context->pmu; !hardware->software() && hardware != e.pmu) return EINVAL;
  if ((e.need.counters & kMetricCounters) && (leader.pmu != e.pmu || leader.attr.config != kSlots))
    return EINVAL;
  // Like the kernel, this assumes an otherwise idle PMU: a group can open and yet never run.
  return e.pmu->unlimited() || fits(with_group({e.need}, leader)) ? 0 : EINVAL;
}

}  // namespace sim
