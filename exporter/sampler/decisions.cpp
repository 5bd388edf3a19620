#include "sampler/decisions.h"

#include <algorithm>
#include <utility>

namespace pmu {
namespace {

using namespace std::chrono_literals;

// Counters need about this long for values worth showing, and energy may not be read over less.
constexpr Duration kSettlingTime = 1s;
constexpr int kFreshIntervals = 3;
constexpr Duration kLongestPlanning = 3s;

Duration shortest_window(const SamplerState& state) {
  return std::min(state.interval / 2, kSettlingTime);
}

// After a stall this skips ends, rather than make a burst of short windows.
Duration next_window_end(const SamplerState& state, Duration now) {
  const Duration from_first = now + shortest_window(state) - *state.first_end;
  return *state.first_end + std::max<int64_t>(from_first / state.interval + 1, 1) * state.interval;
}

// Not if a window ends at about that time anyway.
void show_values_after(Duration lead, SamplerState& state, Duration now) {
  const Duration left = state.window_end - now;
  if (state.interval > 2 * lead && (left > 2 * lead || left < lead / 2)) state.early_end = now + lead;
}

void keep_fresh_for(Duration time, SamplerState& state, const Moment& now) {
  state.fresh_until = std::max(state.fresh_until, now.since_boot + time);
}

void want_plan(SamplerState& state, Forget forget) {
  state.plan_wanted = std::max(state.plan_wanted.value_or(forget), forget);
}

// The wait doubles with each try. One that worked for a moment does not reset it.
void schedule_retry(SamplerState& state, Duration now, Duration first_wait, Duration longest_wait) {
  if (now - std::exchange(state.last_refusal, now) > 2 * longest_wait) state.retry_wait = {};
  state.retry_wait = std::min(std::max(2 * state.retry_wait, first_wait), longest_wait);
  state.retry_at = now + state.retry_wait;
}

void take(SamplerState& /*state*/, const happened::Woke& /*event*/, const Moment& /*now*/) {}

void take(SamplerState& state, const happened::Reloaded& event, const Moment& /*now*/) {
  want_plan(state, event.machine_changed ? Forget::everything : Forget::nothing);
}

void take(SamplerState& state, const happened::PauseAsked& event, const Moment& /*now*/) {
  state.pause_asked = event.paused;
}

void take(SamplerState& state, const happened::WindowRead& event, const Moment& now) {
  state.fresh_until = now.since_boot + kFreshIntervals * state.interval;
  // A read that outlasts the interval must not be followed by the next at once, or no order is ever taken.
  if (state.window_just_began && now.steady >= state.window_end)
    state.window_end = next_window_end(state, now.steady);
  if (event.machine_changed) want_plan(state, Forget::everything);
  if (event.starving) want_plan(state, Forget::nothing);
}

void take(SamplerState& state, const happened::Planned& event, const Moment& now) {
  const bool was_counting = std::exchange(state.counting, true);
  const bool pause_began = !std::exchange(state.paused, event.paused) && event.paused;
  const bool same_interval = std::exchange(state.interval, event.interval) == event.interval;
  state.window_just_began = false;

  if (!state.first_end) {
    state.first_end = state.window_end = now.steady + std::min(state.interval, kSettlingTime);
  } else if (event.changed) {
    if (!was_counting || !same_interval) state.window_end = next_window_end(state, now.steady);
    // Planning can eat up the time that was left for the new counters. A pause leaves none that take turns.
    const Duration least_left = pause_began ? 10ms : shortest_window(state) / 2;
    state.window_end = std::max(state.window_end, now.steady + least_left);
    show_values_after(pause_began ? kSettlingTime / 2 : kSettlingTime, state, now.steady);
    keep_fresh_for(state.early_end.value_or(state.window_end) - now.steady + kSettlingTime, state, now);
  }

  constexpr int kFirstWaitInWindows = 8;
  if (!event.refused) {
    state.retry_at.reset();
  } else if (!state.retry_at) {
    schedule_retry(state, now.steady, kFirstWaitInWindows * state.interval, 1h);
  }
}

// The longest wait is within the shortest period of the service manager's watchdog.
void take(SamplerState& state, const happened::Failed& /*event*/, const Moment& now) {
  state.counting = false;
  state.paused = state.pause_asked;
  state.early_end.reset();
  state.plan_wanted.reset();
  schedule_retry(state, now.steady, 1s, 8s);
  keep_fresh_for(state.retry_wait + kLongestPlanning, state, now);
}

std::optional<Step> window_due(SamplerState& state, const Moment& now) {
  // A suspend takes CPUs offline and back, and the firmware may leave counters in any state.
  const Duration time_suspended = now.since_boot - now.steady;
  const bool was_suspended = time_suspended - std::exchange(state.time_suspended, time_suspended) > 1s;
  if (!state.counting) return std::nullopt;

  const bool early_is_due = state.early_end && now.steady >= *state.early_end;
  if (early_is_due) state.early_end.reset();
  if (!was_suspended && now.steady < state.window_end) {
    return early_is_due ? std::optional(Step::show_early_window) : std::nullopt;
  }
  state.window_end = next_window_end(state, now.steady);
  state.window_just_began = true;
  if (!was_suspended) return Step::end_window;
  show_values_after(kSettlingTime, state, now.steady);
  return Step::drop_window;
}

// A pause cannot wait. All else waits until the new counters will have time to settle before they are read,
// and until the last plan has been shown. So no storm of reloads keeps values away.
bool is_time_to_plan(SamplerState& state, Duration now) {
  const bool between_windows = state.window_just_began || !state.counting;
  if (between_windows && state.retry_at && now >= *state.retry_at) {
    state.retry_at.reset();
    want_plan(state, Forget::what_may_pass);
  }
  if (state.pause_asked && !state.paused) return true;
  if (!state.plan_wanted && state.pause_asked == state.paused) return false;
  return between_windows || (!state.early_end && state.window_end - now > kSettlingTime);
}

}  // namespace

Decision decide(SamplerState state, const SamplerEvent& event, const Moment& now) {
  std::visit([&](const auto& happened) { take(state, happened, now); }, event);
  if (const std::optional<Step> step = window_due(state, now)) return {state, *step};
  if (is_time_to_plan(state, now.steady)) {
    const Forget forget = std::exchange(state.plan_wanted, std::nullopt).value_or(Forget::nothing);
    keep_fresh_for(kLongestPlanning, state, now);
    return {state, Step::plan, forget};
  }
  state.window_just_began = false;
  const Duration window_at = std::min(state.window_end, state.early_end.value_or(state.window_end));
  return {.state = state, .wake_at = state.counting ? window_at : *state.retry_at};
}

}  // namespace pmu
