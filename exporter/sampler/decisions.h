#pragma once

#include <optional>
#include <variant>

#include "model/clock.h"

namespace pmu {

// Which of the kernel's facts a plan must learn again. Each includes the one before.
enum class Forget : uint8_t { nothing, what_may_pass, everything };

// All times are by the steady clock, but for `fresh_until`.
struct SamplerState {
  // The plan in force.
  bool counting = false;
  bool paused = false;
  Duration interval{0};

  // Windows end a whole number of intervals after the first one did, whatever happens in between.
  std::optional<Duration> first_end;
  Duration window_end{0};
  std::optional<Duration> early_end;  // When a new plan's values are shown, if the window's end is far off.
  bool window_just_began = false;
  Duration fresh_until{0};
  Duration time_suspended{0};

  // The next plan.
  std::optional<Forget> plan_wanted = Forget::nothing;
  bool pause_asked = false;
  std::optional<Duration> retry_at;
  Duration retry_wait{0};
  Duration last_refusal{0};
};

namespace happened {

struct Woke {};
struct Reloaded {
  bool machine_changed = false;
};
struct PauseAsked {
  bool paused = false;
};
struct WindowRead {
  bool machine_changed = false;
  bool starving = false;
};
struct Planned {
  Duration interval{0};
  bool paused = false;
  bool changed = false;  // The last window no longer shows what is counted.
  bool refused = false;  // Something that may pass keeps it smaller than was asked for.
};
struct Failed {};  // All counters are closed.

}  // namespace happened

using SamplerEvent = std::variant<happened::Woke, happened::Reloaded, happened::PauseAsked,
                                  happened::WindowRead, happened::Planned, happened::Failed>;

enum class Step : uint8_t { wait, end_window, show_early_window, drop_window, plan };

struct Decision {
  SamplerState state;
  Step step = Step::wait;
  Forget forget = Forget::nothing;  // For a plan.
  Duration wake_at{0};              // For a wait.
};

// Pure. A step other than waiting must be done next, and its outcome is the next event.
Decision decide(SamplerState state, const SamplerEvent& event, const Moment& now);

}  // namespace pmu
