#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <array>
#include <cmath>
#include <vector>

#include "machine.h"

namespace sim {

// Sets of counters are bit masks: general ones from bit 0, fixed from 32, topdown metrics from 48.
constexpr u64 kSpecialCounters = ~0ULL << 32, kMetricCounters = ~0ULL << 48;

struct Need {  // What an event takes from its PMU while it runs.
  u64 counters = 0;
  bool pair = false;
  const Register* shared = nullptr;
  u64 shared_value = 0;
};

struct Context;

struct Event {
  perf_event_attr attr{};
  u64 id = 0, first_leader = 0;
  int pid = -1, cpu = -1, host = -1;
  pid_t opener = 0;
  const Pmu* pmu = nullptr;
  std::array<u64, 3> config{};  // Canonical.
  bool stray_bits = false;
  Need need;
  u64 rate = 0;  // Per second.
  bool steady = false;
  long double bursty_count = 0;

  Event* leader = this;
  bool on = false, failed = false;
  u64 enabled = 0, running_at_reset = 0;
  long double running = 0;

  // Leaders only.
  std::vector<Event*> members{this};
  Context* context = nullptr;
  long double share = 0;
  std::vector<bool> turns;  // Whether it runs in each turn of a rotation.
  u64 since = 0;

  u64 running_ns() const { return std::llround(running); }
  u64 count() const {
    if (bursty_seed()) return std::llround(bursty_count);
    return (unsigned __int128)rate * (running_ns() - running_at_reset) / kSecond;
  }
};

}  // namespace sim
