// The machine and its time, as `simulate` describes them in the environment.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace sim {

using u64 = unsigned long long;
constexpr u64 kSecond = 1'000'000'000;

struct Constraint {  // Events with low <= (config & mask) <= high can only use these counters.
  u64 mask, low, high, counters;
  bool pair;  // They also occupy the next counter.
};

struct Register {  // Events with (config & mask) == match keep (config1 & bits) in a shared register.
  u64 mask, match, bits;
  size_t number, copies;
};

struct Synonym {  // Events with (config & mask) == match count the same as with these bits instead.
  u64 mask, match, canonical;
};

struct Rate {
  double per_tick, tilt;  // Events per TSC tick at full load; how much that varies with the place.
  bool steady;            // The same everywhere, whatever the load.
};

struct Pmu {
  std::string name, kind, driver;
  unsigned type = 0, box = 0;
  u64 general = 0;
  std::array<u64, 3> format{};
  std::map<int, int> host;  // CPU an event may be opened on -> CPU that counts it.
  std::map<u64, u64> generic, cache_events;
  std::vector<Synonym> synonyms;
  std::map<u64, Rate> rates;
  std::set<int> alone;                 // CPUs whose core has no other thread online.
  std::map<u64, u64> without_sibling;  // There, these events count the same as those.
  std::set<u64> listed;
  std::vector<Constraint> constraints;
  std::vector<Register> registers;

  bool core() const { return driver == "core"; }
  bool software() const { return driver == "software" || driver == "msr"; }
  bool unlimited() const { return software() || driver == "free"; }
};

struct Machine {
  std::string vendor;
  u64 tsc_hz = 0;
  int possible = 0;
  bool watchdog = false, denied = false, strict = false;
  std::map<int, int> socket;  // Of each online CPU.
  std::vector<Pmu> pmus;
};

const Machine& machine();

// The nanosecond counter in the SIM_CLOCK file, or null when time is real.
std::atomic<u64>* manual_clock();
u64 now();

// Nonzero when the load varies; see count_bursty_window.
u64 bursty_seed();

}  // namespace sim
