#include <doctest/doctest.h>

#include <random>

#include "scenario.h"

namespace pmu::test {
namespace {

using namespace std::chrono_literals;
using doctest::Approx;

constexpr double kHostRate = 8 * ScriptedKernel::kRate;
constexpr const char* kFaults = "pmu_page_faults_total";
constexpr const char* kCycles = "pmu_cycles_per_second";
constexpr const char* kBranches = "pmu_branches_per_second";

Job usual(Duration interval = 15s) {
  Job job = job_of({"cycles_per_second", "dram", "scheduler"}, interval);
  job.selection.events = {{"msr/tsc/"}};
  return job;
}

Job with_branches(Duration interval = 15s) {
  Job job = usual(interval);
  job.selection.groups.push_back({"branch"});
  job.selection.events.push_back({"minor-faults"});
  return job;
}

Approx exactly(double number) {
  return Approx(number).epsilon(1e-6);
}

TEST_CASE_FIXTURE(Scenario, "the first window is short, and the others end whole intervals after it") {
  start(usual());
  wait(31s);
  REQUIRE(windows.size() == 3);
  CHECK(windows[0]->window_seconds == 1);
  CHECK(windows[2]->window_seconds == 15);
  CHECK(value(kFaults).number == exactly(31 * kHostRate));
  CHECK(status.fresh_until == system.now.since_boot + 45s);
}

TEST_CASE_FIXTURE(Scenario, "an unchanged config does nothing, wherever its lines have moved") {
  start(usual());
  wait(5s);
  const auto opens = system.opens;
  Job same = usual();
  same.selection.groups[0].origin = "pmu.yaml:9";
  reload(same);
  wait(11s);
  CHECK(windows.size() == 2);
  CHECK(health().plans == 1);
  CHECK(system.opens == opens);
}

TEST_CASE_FIXTURE(Scenario, "a reload reopens only the sets that differ, and loses no count") {
  system.time_to_open = 1ms;
  start(usual());
  wait(5s);
  const auto opens = system.opens;
  reload(with_branches());
  CHECK(system.opens != opens);
  CHECK(system.opens[ScriptedKernel::kMemoryType] == opens.at(ScriptedKernel::kMemoryType));

  // The new values come within a second, and the totals wait for the window's end.
  wait(1s);
  CHECK(value(kBranches).number == exactly(kHostRate));
  CHECK(value(kBranches).coverage == Approx(0.2).epsilon(0.01));
  CHECK(value("pmu_dram_read_bytes_per_second").coverage == 1);
  CHECK(value(kFaults).number == exactly(kHostRate));

  wait(11s);
  CHECK(status.window->window_seconds == 15);
  CHECK(status.window->seconds_in_totals == 16);
  CHECK(value(kFaults).number == exactly(16 * kHostRate));
  CHECK(value("pmu_cycles_total").number == exactly(16 * kHostRate));
}

TEST_CASE_FIXTURE(Scenario, "a reload that keeps the sets asks the kernel nothing") {
  start(usual());
  wait(5s);
  const auto before = std::pair(system.opens, system.trials);
  Job finer = usual();
  finer.selection.scope = Scope::cpu;
  reload(finer);
  wait(1s);
  CHECK(value(kCycles, 7).number == exactly(ScriptedKernel::kRate));
  CHECK(std::pair(system.opens, system.trials) == before);
}

TEST_CASE_FIXTURE(Scenario, "a reload just before a window's end waits for it") {
  start(usual());
  wait(15900ms);
  reload(with_branches());
  wait(100ms);
  CHECK(value(kCycles).coverage == 1);
  CHECK_FALSE(has(kBranches));
  wait(1s);
  CHECK(has(kBranches));
}

TEST_CASE_FIXTURE(Scenario,
                  "the last window stays fresh, and as it was, while a much longer interval begins") {
  start(usual(100ms));
  wait(1s);
  reload(usual(1h));
  wait(100ms);
  const auto last = status.window;
  wait(990ms);
  CHECK(status.window == last);
  CHECK(is_fresh());
  wait(30min);
  CHECK(is_fresh());
}

TEST_CASE_FIXTURE(Scenario, "a pause closes the hardware counters at once, and shows within a second") {
  start(usual(1h));
  wait(10s);
  set_paused(true);
  CHECK(system.open_hardware_groups() == 0);
  wait(1s);
  CHECK(health().paused);
  CHECK(value(kCycles).reason == Reason::paused);
  set_paused(false);
  wait(1s);
  CHECK(has(kCycles));
  wait(1h);
  CHECK(value(kFaults).number == exactly(3601 * kHostRate));
  CHECK(value("pmu_cycles_total").number == exactly(3600 * kHostRate));
}

TEST_CASE_FIXTURE(Scenario, "windows go on through pauses that come faster than they do") {
  start(usual(1s));
  for (int toggle = 0; toggle < 100; ++toggle) {
    wait(700ms);
    set_paused(toggle % 2 == 0);
  }
  CHECK(windows.size() == 70);
  CHECK(value(kFaults).number == exactly(70 * kHostRate));
}

TEST_CASE_FIXTURE(Scenario, "a refusal is retried less and less often, and disturbs no other set") {
  bool refuses = true;
  system.refusal = [&](const EventCode& code) {
    return refuses && code.type == ScriptedKernel::kCoreType ? EACCES : 0;
  };
  start(usual(1s));
  const auto opens = system.opens;
  wait(60s);
  CHECK(value(kCycles).reason == Reason::permission);
  CHECK(health().plans == 4);  // After 8, 16 and 32 windows.
  CHECK(system.opens == opens);
  refuses = false;
  wait(65s);
  CHECK(has(kCycles));
}

TEST_CASE("any two calls may lack memory, and all is counted at a retry") {
  for (int first = 0; first < 150; ++first) {
    CAPTURE(first);
    Scenario scenario;
    int calls = 0;
    scenario.system.refusal = [&](const EventCode& /*code*/) {
      const int call = calls++;
      return call == first || call == first + 1 ? ENOMEM : 0;
    };
    scenario.start(usual(1s));
    scenario.wait(30s);
    CHECK(std::ranges::count(scenario.status.window->values, Reason::none, &Value::reason) == 15);
    CHECK(scenario.health().failures == 0);
  }
}

TEST_CASE_FIXTURE(Scenario, "a CPU that goes or comes spoils one window of the sums") {
  start(usual(1s));
  wait(1500ms);
  const size_t memory_opens = system.opens[ScriptedKernel::kMemoryType];
  for (const auto& [online, cpus] : {std::pair(false, 7), std::pair(true, 8)}) {
    system.set_online(5, online);
    wait(1s);
    CHECK(value(kCycles).reason == Reason::unreliable);
    wait(1s);
    CHECK(value(kCycles).number == exactly(cpus * ScriptedKernel::kRate));
  }
  CHECK(system.opens[ScriptedKernel::kMemoryType] == memory_opens);
}

TEST_CASE_FIXTURE(Scenario, "a suspend drops the window, and reopens every counter") {
  start(usual());
  wait(5s);
  system.now.since_boot += 1h;
  CHECK_FALSE(is_fresh());
  wait(11s);
  CHECK(value(kCycles).reason == Reason::unreliable);
  CHECK(status.window->seconds_in_totals == 1);
  CHECK(health().reopened_groups == system.open_groups());
  wait(1s);
  CHECK(value(kCycles).number == exactly(kHostRate));
}

TEST_CASE_FIXTURE(Scenario, "a step of the wall clock changes only the timestamp") {
  start(usual());
  wait(5s);
  system.now.wall -= 2h;
  wait(11s);
  CHECK(windows[1]->end_timestamp_seconds - windows[0]->end_timestamp_seconds == 15 - 7200);
  CHECK(value(kCycles).number == exactly(kHostRate));
  CHECK(is_fresh());
}

TEST_CASE_FIXTURE(Scenario, "after a stall there is one long window, and the phase is kept") {
  start(usual());
  wait(1s);
  system.pass(50s);
  wait(10s);
  REQUIRE(windows.size() == 3);
  CHECK(windows[1]->window_seconds == 50);
  CHECK(windows[2]->seconds_in_totals == 61);
}

TEST_CASE_FIXTURE(Scenario, "reads that outlast the interval leave time for orders") {
  start(usual(100ms));
  int slow_reads = 1000;
  system.on_read = [&] { system.pass(--slow_reads > 0 ? 20ms : 0ms); };
  wait(100ms);
  CHECK(windows.size() == 1);
  set_paused(true);
  CHECK(system.open_hardware_groups() == 0);
  CHECK(slow_reads > 0);
}

TEST_CASE_FIXTURE(Scenario, "a reload that waits for the window's end is planned for the CPUs of that time") {
  system.set_online(5, false);
  start(usual());
  wait(15500ms);
  reload(with_branches());
  system.set_online(5, true);
  wait(2s);
  CHECK(has(kBranches));
  CHECK(value(kCycles).number == exactly(kHostRate));
}

TEST_CASE_FIXTURE(Scenario, "a lost window adds to no total, not even what was counted before a reload") {
  start(usual());
  wait(10s);
  reload(with_branches());
  wait(3s);
  SUBCASE("by a suspend") {
    system.now.since_boot += 1h;
  }
  SUBCASE("by an error") {
    system.on_read = [] { throw std::runtime_error("a mishap"); };
  }
  wait(3s);
  system.on_read = [] {};
  wait(30s);
  CHECK(value(kFaults).number == exactly(status.window->seconds_in_totals * kHostRate));
}

TEST_CASE_FIXTURE(Scenario, "a reload that cannot be planned leaves the old settings counting") {
  start(usual());
  wait(5s);
  system.refusal = [](const EventCode& /*code*/) -> int { throw std::bad_alloc(); };
  reload(with_branches());
  CHECK(status.refused_job);
  wait(11s);
  CHECK(value("pmu_cycles_total").number == exactly(16 * kHostRate));
  CHECK_FALSE(has(kBranches));
  reload(usual());
  CHECK_FALSE(status.refused_job);
}

TEST_CASE_FIXTURE(Scenario, "an error becomes a reason and a retry") {
  start(usual());
  wait(5s);
  system.on_read = [] { throw std::runtime_error("a mishap"); };
  wait(11s);
  CHECK(value(kCycles).reason == Reason::unreliable);
  CHECK(status.failure.ends_with("a mishap"));
  CHECK(health().failures == 1);
  CHECK(system.open_groups() == 0);
  system.on_read = [] {};
  wait(2s);
  CHECK(has(kCycles));
  CHECK(status.failure.empty());
}

TEST_CASE_FIXTURE(Scenario, "short of descriptors, the old counters close before the new ones open") {
  Job small = usual();
  Job large = with_branches();
  small.descriptor_budget = large.descriptor_budget = 100;
  start(small);
  wait(5s);
  const size_t groups = system.open_groups();
  system.refusal = [&](const EventCode& /*code*/) { return system.open_groups() > groups ? EMFILE : 0; };
  reload(large);
  wait(11s);
  CHECK(has(kBranches));
  CHECK(value(kFaults).number == exactly(16 * kHostRate));
}

TEST_CASE("a command's time on the other core type is not scaled for") {
  for (const auto& [core_types, scaling] : {std::pair(1, 1.0), std::pair(2, 0.25)}) {
    ScriptedKernel system;
    system.share_of_running_time = 0.25;
    if (core_types == 2) {
      system.machine.host.pmus.push_back({.name = "cpu_atom",
                                          .kind = "cpu_atom",
                                          .role = PmuRole::core,
                                          .type = 8,
                                          .layout = layout_of({})});
    }
    const Kernel kernel = system.kernel();
    Negotiator negotiator(kernel);
    Pipeline pipeline(kernel, negotiator);
    pipeline.replan(
        {.selection = for_tasks(selecting({}, {"cpu@instructions@"})), .descriptor_budget = 100, .task = 1},
        system.machine, {});
    system.pass(1s);
    Findings findings;
    CHECK(pipeline.read(WindowKind::whole, findings).values.at(0).number ==
          exactly(scaling * ScriptedKernel::kRate));
  }
}

// Does random things to a sampler, and after each checks what must always hold.
class RandomScenario : public Scenario {
 public:
  RandomScenario(unsigned seed, bool with_mishaps) : random_(seed), with_mishaps_(with_mishaps) {
    system.time_to_open = std::chrono::microseconds(below(2000));
    system.refusal = [this](const EventCode& code) {
      return code.type == ScriptedKernel::kCoreType ? core_error_ : 0;
    };
    system.on_read = [this] {
      if (std::exchange(fails_next_read_, false)) throw std::bad_alloc();
    };
    start(usual(interval_));
    wait(1s);
  }

  void act() {
    const int action = below(with_mishaps_ ? 8 : 5);
    if (action == 0) reload(below(2) == 0 ? usual(interval_) : with_branches(interval_));
    if (action == 1) set_paused(paused_ = !paused_);
    if (action == 2) core_error_ = std::array{0, 0, EACCES, ENOMEM, EBUSY}.at(below(5));
    if (action == 3) system.now.wall += std::chrono::seconds(below(2000) - 1000);
    if (action == 5) system.set_online(5, below(2) == 0);
    if (action == 6) system.now.since_boot += 1min;
    if (action == 7) fails_next_read_ = true;
    wait(std::chrono::microseconds(below(1000)) * below(3 * static_cast<int>(interval_ / 1ms)));
  }

  void check() {
    if (paused_) CHECK(system.open_hardware_groups() == 0);
    if (has(kFaults)) {
      CHECK(value(kFaults).number >= last_total_);
      last_total_ = value(kFaults).number;
    }
    if (has(kCycles))
      CHECK((value(kCycles).number == Approx(kHostRate).epsilon(0.01) ||
             (with_mishaps_ && value(kCycles).number == Approx(kHostRate * 7 / 8).epsilon(0.01))));
    if (with_mishaps_) return;
    const double seconds = status.window->seconds_in_totals;
    CHECK(is_fresh());
    CHECK(value(kFaults).number == Approx(seconds * kHostRate).epsilon(1e-5));
    // A plan that is being opened can hold up a window's end, and never the next one.
    const double phase = std::remainder(seconds - windows.front()->window_seconds, to_seconds(interval_));
    CHECK(std::abs(phase) < 0.06);
  }

  void check_recovery() {
    core_error_ = 0;
    fails_next_read_ = false;
    set_paused(false);
    system.set_online(5, true);
    wait(std::min<Duration>(1000 * interval_, 2h));
    CHECK(value(kCycles).number == exactly(kHostRate));
    CHECK(health().counter_groups == system.open_groups());
  }

 private:
  int below(int bound) { return static_cast<int>(random_() % bound); }

  std::mt19937 random_;
  bool with_mishaps_;
  Duration interval_ = std::array<Duration, 4>{250ms, 1s, 3s, 15s}.at(below(4));
  int core_error_ = 0;
  bool fails_next_read_ = false;
  bool paused_ = false;
  double last_total_ = 0;
};

TEST_CASE("in any order of events no value is wrong, no total falls or loses a count, and all recovers") {
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    RandomScenario scenario(seed, seed % 2 == 1);
    for (int step = 0; step < 50; ++step) {
      CAPTURE(step);
      scenario.act();
      scenario.check();
    }
    scenario.check_recovery();
  }
}

}  // namespace
}  // namespace pmu::test
