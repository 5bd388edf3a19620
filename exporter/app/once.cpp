#include <spdlog/spdlog.h>

#include <algorithm>
#include <csignal>
#include <cstdio>

#include "app/commands.h"
#include "base/files.h"
#include "process/capabilities.h"
#include "process/descriptor_budget.h"
#include "process/held_command.h"
#include "process/output.h"
#include "process/signals.h"
#include "report/exposition.h"
#include "report/json_output.h"
#include "report/snapshot_table.h"
#include "sampler/measure.h"
#include "settings/setup.h"
#include "yaml/duration.h"

namespace pmu {
namespace {

using Clock = std::chrono::steady_clock;

// Waits out windows, with a line of progress on a terminal, until SIGINT or SIGTERM cuts them short.
class WindowTimer {
 public:
  explicit WindowTimer(std::chrono::nanoseconds interval) : interval_(interval) {}

  void wait() {
    const Clock::time_point start = Clock::now();
    const Clock::time_point end = start + interval_;
    for (Clock::time_point now = start; now < end; now = Clock::now()) {
      Clock::duration pause = end - now;
      if (shows_progress_) {
        show_progress(std::chrono::floor<std::chrono::seconds>(now - start));
        pause = std::min<Clock::duration>(pause, std::chrono::seconds(1));
      }
      if (signals_.take(pause)) {
        // In case the window has to be measured again with another plan.
        interval_ = std::min<Clock::duration>(Clock::now() - start, std::chrono::seconds(1));
        break;
      }
    }
    if (shows_progress_) std::fputs(kClearLine, stderr);
  }

 private:
  static constexpr const char* kClearLine = "\r\033[K";

  void show_progress(std::chrono::seconds elapsed) const {
    const std::string line = fmt::format("{}Measuring: {}s of {} (Ctrl-C ends the window early)", kClearLine,
                                         elapsed.count(), format_duration(interval_));
    std::fputs(line.c_str(), stderr);
  }

  std::chrono::nanoseconds interval_;
  bool shows_progress_ = isatty(STDERR_FILENO) != 0;
  SignalQueue signals_{SIGINT, SIGTERM};
};

Setup prepare(Job job) {
  raise_capabilities();
  job.descriptor_budget = claim_descriptors(0).counters;
  return check_job(std::move(job));
}

std::string render(const Snapshot& snapshot, Format format, size_t width) {
  if (format == Format::json) return snapshot_json(snapshot);
  if (format == Format::prometheus) return render_prometheus(snapshot);
  return snapshot_table(snapshot, width);
}

int measure_window(const Flags& flags, Job job) {
  const Setup setup = prepare(std::move(job));
  const Output output(flags.output);
  WindowTimer timer(setup.job.selection.interval);
  const auto snapshot = measure_host(setup.job, setup.machine, pause_is_asked(flags), [&] { timer.wait(); });
  output.write(render(*snapshot, flags.format, output.width()));

  const std::vector<Metric>& metrics = snapshot->table->metrics;
  if (std::ranges::any_of(metrics, [&](const Metric& metric) { return has_value(*snapshot, metric); }))
    return 0;
  const auto cause = metrics.empty() ? std::nullopt : unavailability(*snapshot, metrics.front());
  spdlog::error("nothing could be measured{}",
                cause ? fmt::format("; {}: {}", metrics.front().name, cause->detail)
                      : ": the settings select nothing that exists here");
  return 1;
}

int measure_child(const Flags& flags, Job job) {
  job.cgroups.reset();
  job.selection.other_subjects.clear();
  HeldCommand command(flags.child);
  const Setup setup = prepare(std::move(job));
  const Output output(flags.output);
  const auto snapshot =
      measure_command(setup.job, setup.machine, pause_is_asked(flags), command.pid(), [&] { command.run(); });
  command.run();
  if (command.exec_error() != 0) {
    spdlog::error("cannot run {}: {}", flags.child.front(), error_text(command.exec_error()));
  } else {
    output.write(render(*snapshot, flags.format, output.width()));
  }
  return command.exit_status();
}

}  // namespace

int run_once(const Flags& flags) {
  Job job = make_job(flags, read_config_text(flags));
  return flags.child.empty() ? measure_window(flags, std::move(job)) : measure_child(flags, std::move(job));
}

}  // namespace pmu
