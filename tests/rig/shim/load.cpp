#include "load.h"

namespace sim {
namespace {

// A repeatable number in [0, 1).
double noise(const std::string& text, std::initializer_list<u64> numbers) {
  u64 h = 0;
  auto mix = [&](u64 value) {
    h = (h ^ value) + 0x9e3779b97f4a7c15;
    h = (h ^ h >> 30) * 0xbf58476d1ce4e5b9;
    h = (h ^ h >> 27) * 0x94d049bb133111eb;
    h ^= h >> 31;
  };
  for (unsigned char c : text) mix(c);
  for (u64 n : numbers) mix(n);
  return std::ldexp(double(h >> 11), -53);
}

constexpr u64 kTick = 4'000'000, kWindowTicks = 3750, kPhases = 8;

struct Moment {
  double load;
  u64 phase;
};

// One window on one CPU: bursts of about 40 ms with lulls of 60 ms, and a new phase every 200 ms.
const std::vector<Moment>& moments(u64 cpu) {
  static auto& all = *new std::map<u64, std::vector<Moment>>;  // Guarded by the kernel's mutex.
  auto& window = all[cpu];
  bool busy = false;
  for (u64 tick = window.size(), phase = 0; tick < kWindowTicks; tick++) {
    auto dice = [&](const char* what) { return noise(what, {bursty_seed(), cpu, tick}); };
    if (dice("burst") < (busy ? 0.1 : 0.067)) busy = !busy;
    if (dice("change") < 0.02) phase = dice("phase") * kPhases;
    window.push_back({busy ? 1 : 0.05, phase});
  }
  return window;
}

}  // namespace

u64 rate_of(Event& e) {
  const Pmu& pmu = *e.pmu;
  u64 config = e.config[0], config1 = e.config[1], config2 = e.config[2];
  if (pmu.driver == "software") {
    if (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK) return kSecond;
    return config == PERF_COUNT_SW_DUMMY ? 0 : 100 + 1000 * noise(pmu.kind, {config});
  }
  if (pmu.alone.contains(e.host) && pmu.without_sibling.contains(config))
    config = pmu.without_sibling.at(config);
  auto trait = [&](u64 which) { return noise(pmu.kind, {config, config1, config2, which}); };
  Rate rate{0.002 * std::pow(40, trait(0)), 0.6 * trait(1) - 0.3, false};
  if (auto known = pmu.rates.find(config); known != pmu.rates.end() && !config1 && !config2)
    rate = known->second;
  e.steady = rate.steady;

  // Every CPU and box has a load, which scales all its events, and a skew, which changes their mix.
  u64 cpu = e.host < 0 ? pmu.host.begin()->first : e.host, socket = machine().socket.at(cpu);
  double load = 0.45 + 0.2 * (socket % 2) + 0.15 * noise("load", {cpu, pmu.box});
  double skew = (socket % 2 ? -1 : 0) + noise("skew", {cpu, pmu.box});
  double factor = rate.steady ? 1 : load * (1 + rate.tilt * skew);
  u64 all = std::llround(machine().tsc_hz * rate.per_tick * factor);
  u64 kernel = all * (0.1 + 0.2 * trait(2));
  if (e.attr.exclude_host) return 0;  // No guests run here.
  return (e.attr.exclude_user ? 0 : all - kernel) + (e.attr.exclude_kernel ? 0 : kernel);
}

void count_bursty_window(Event& e) {
  const std::vector<bool>& turns = e.leader->turns;
  std::array<double, kPhases> mix;
  for (u64 phase = 0; phase < kPhases; phase++)
    mix[phase] = 0.5 + noise(e.pmu->kind, {bursty_seed(), e.config[0], e.config[1], e.config[2], phase});
  const auto& window = moments(e.host);
  size_t turn = noise("turn", {bursty_seed(), u64(e.host)}) * turns.size();
  double all = 0, seen = 0;
  for (const Moment& moment : window) {
    double weight = e.steady || e.pmu->software() ? 1 : moment.load * mix[moment.phase];
    all += weight;
    if (!turns[turn++ % turns.size()]) continue;
    seen += weight;
    e.running += kTick;
  }
  e.enabled += kWindowTicks * kTick;
  e.bursty_count += e.rate * (double(kWindowTicks * kTick) / kSecond) * seen / all;
}

}  // namespace sim
