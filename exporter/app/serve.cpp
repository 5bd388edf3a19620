#include <malloc.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <sys/time.h>

#include <array>
#include <csignal>

#include "app/commands.h"
#include "app/descriptor_budget.h"
#include "app/path_watch.h"
#include "app/privileges.h"
#include "app/service_manager.h"
#include "app/setup.h"
#include "app/signals.h"
#include "base/files.h"
#include "base/input_error.h"
#include "base/version.h"
#include "sampler/sampler.h"
#include "yaml/duration.h"

namespace pmu {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// Editors and scripts save in several steps, so a changed file must rest before it is read.
constexpr milliseconds kRestBeforeReload{250};
constexpr milliseconds kPausePollWithoutInotify{500};
constexpr milliseconds kLongestShutdown{500};

void exit_at_once(int /*signal*/) {
  _exit(0);
}

// A sampler that is busy opening thousands of counters must not hold up the exit.
void limit_shutdown_time() {
  std::signal(SIGALRM, exit_at_once);
  const itimerval timer{.it_value = {.tv_usec = std::chrono::microseconds(kLongestShutdown).count()}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

// A pipe, as in --config.file=<(...), cannot be read twice.
bool can_be_reread(const std::string& path) {
  struct stat status{};
  return !path.empty() && (stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode));
}

// The main thread of `serve`. It sleeps until a signal comes or a watched file changes.
class Service {
 public:
  explicit Service(const Flags& flags)
      : flags_(flags),
        budget_(claim_descriptors(kWebDescriptors)),
        rereads_config_(can_be_reread(flags.config_file)),
        config_watch_(rereads_config_ ? flags.config_file : "", PathWatch::Kind::file),
        pause_watch_(flags.pause_folder, PathWatch::Kind::folder),
        config_text_(read_config_text(flags)) {
    Job job = read_job();
    check_web_settings(flags_.web);
    raise_capabilities();
    Setup setup = check_job(std::move(job));
    privileges_.emplace(flags_, setup);
    setup.machine.host.access = read_access(flags_.roots);
    start(std::move(setup));
  }

  void run() {
    while (true) {
      wait_for_news();
      while (const std::optional<Signal> signal = signals_->take(milliseconds(0))) {
        if (signal->number != SIGHUP) return stop();
        reload_asked_ = true;
        reload_at_ = Clock::now();
      }
      if (pause_watch_.take_news() || pause_watch_.error() != 0) follow_pause_folder();
      if (config_watch_.take_news() && !reload_asked_) reload_at_ = Clock::now() + kRestBeforeReload;
      if (reload_at_ && Clock::now() >= *reload_at_) reload_when_written();
    }
  }

 private:
  Job read_job() const {
    Job job = make_job(flags_, config_text_.value());
    job.descriptor_budget = budget_.counters;
    return job;
  }

  void start(Setup setup) {
    interval_ = setup.job.selection.interval;
    spdlog::info("pmu-exporter {} starts with a window of {}; capabilities kept: {}", version(),
                 format_duration(interval_), name_capabilities(privileges_->kept()));
    if (config_watch_.error() != 0) {
      spdlog::warn("cannot watch {} ({}); send SIGHUP after changing it", flags_.config_file,
                   error_text(config_watch_.error()));
    }
    if (pause_watch_.error() != 0) {
      spdlog::warn("cannot watch the pause folder {} ({}); trying to read it twice a second",
                   flags_.pause_folder, error_text(pause_watch_.error()));
    }
    signals_ = SignalQueue({SIGHUP, SIGINT, SIGTERM});
    WebSettings web = flags_.web;
    web.descriptor_budget = budget_.web;
    server_.emplace(web);
    paused_ = pause_is_asked(flags_);
    if (paused_) log_pause();
    sampler_.emplace(std::move(setup.job), std::move(setup.machine), paused_,
                     [this](std::shared_ptr<const Snapshot> snapshot) {
                       server_->publish(std::move(snapshot));
                       manager_.feed_watchdog();
                     });
    manager_.ready(interval_);
    malloc_trim(0);
  }

  void stop() {
    limit_shutdown_time();
    manager_.stopping();
    spdlog::info("stopping");
  }

  void wait_for_news() const {
    std::optional<milliseconds> timeout;
    if (pause_watch_.error() != 0) timeout = kPausePollWithoutInotify;
    if (reload_at_)
      timeout = std::max(std::chrono::ceil<milliseconds>(*reload_at_ - Clock::now()), milliseconds(0));
    std::array<pollfd, 3> sources{{{.fd = signals_->descriptor(), .events = POLLIN},
                                   {.fd = config_watch_.descriptor(), .events = POLLIN},
                                   {.fd = pause_watch_.descriptor(), .events = POLLIN}}};
    poll(sources.data(), sources.size(), timeout ? static_cast<int>(timeout->count()) : -1);
  }

  void follow_pause_folder() {
    if (pause_is_asked(flags_) == paused_) return;
    paused_ = !paused_;
    sampler_->set_paused(paused_);
    log_pause();
  }

  void log_pause() const {
    spdlog::info("{}: {} {}", paused_ ? "paused" : "resumed", flags_.pause_folder,
                 paused_ ? "holds a file, so the hardware counters are closed" : "holds no file");
  }

  void reload_when_written() {
    const bool asked = std::exchange(reload_asked_, false);
    reload_at_.reset();
    if (config_watch_.being_written()) {
      spdlog::info("{} is still being written; it is reloaded once it is closed", flags_.config_file);
      return;
    }
    try {
      if (reread_config(asked)) reload();
    } catch (const std::exception& error) {
      spdlog::error("reload failed, so the old settings stay: {}", error.what());
      server_->record_reload(false);
      manager_.ready(interval_);
    }
  }

  // Returns whether there is something to load.
  bool reread_config(bool asked) {
    if (!rereads_config_) return true;
    const std::optional<std::string> previous = std::exchange(config_text_, std::nullopt);
    if (!can_be_reread(flags_.config_file)) throw InputError(flags_.config_file + ": not a regular file");
    std::string text = read_config_again();
    if (config_watch_.take_news()) {
      config_text_ = previous;
      reload_asked_ = asked;
      reload_at_ = Clock::now() + kRestBeforeReload;
      return false;
    }
    // Going back to the defaults would also stop excluding CPUs.
    if (text.empty() && previous != text && !asked) {
      throw InputError(flags_.config_file +
                       ": the file is empty, as after a failed write; if that is meant, send SIGHUP");
    }
    config_text_ = std::move(text);
    return asked || config_text_ != previous;
  }

  std::string read_config_again() const {
    try {
      return read_config_text(flags_);
    } catch (const InputError& error) {
      const Capabilities missing = privileges_->missing_for(flags_, {});
      if (missing.none()) throw;
      throw InputError(fmt::format("{}; {}", error.what(), ask_for_restart(missing)));
    }
  }

  static std::string ask_for_restart(Capabilities missing) {
    return fmt::format("a restart is needed to use {}, which the settings at the start did not need",
                       name_capabilities(missing));
  }

  void reload() {
    manager_.reloading();
    Setup setup = check_job(read_job());
    const Capabilities missing = privileges_->missing_for(flags_, setup);
    if (missing.any()) throw InputError(ask_for_restart(missing));
    interval_ = setup.job.selection.interval;
    sampler_->reconfigure(std::move(setup.job), std::move(setup.machine));
    server_->record_reload(true);
    manager_.ready(interval_);
    spdlog::info("reloaded {}", rereads_config_ ? flags_.config_file : "the tables");
    malloc_trim(0);
  }

  const Flags& flags_;
  const DescriptorBudget budget_;
  const bool rereads_config_;
  PathWatch config_watch_;
  PathWatch pause_watch_;
  std::optional<std::string> config_text_;  // As it was last read, good or bad; unset if that failed.
  std::optional<Clock::time_point> reload_at_;
  bool reload_asked_ = false;
  bool paused_ = false;
  std::chrono::nanoseconds interval_{0};
  ServiceManager manager_;
  std::optional<Privileges> privileges_;
  std::optional<SignalQueue> signals_;
  std::optional<WebServer> server_;
  std::optional<Sampler> sampler_;  // Last, since its thread uses the others.
};

}  // namespace

int run_serve(const Flags& flags) {
  // Until the service has something to shut down. A SIGHUP waits for it.
  std::signal(SIGTERM, exit_at_once);
  std::signal(SIGINT, exit_at_once);
  block_signals({SIGHUP});
  std::signal(SIGPIPE, SIG_IGN);
  Service(flags).run();
  return 0;
}

}  // namespace pmu
