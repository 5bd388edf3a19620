#include <malloc.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/time.h>

#include <array>
#include <csignal>
#include <thread>

#include "app/commands.h"
#include "base/files.h"
#include "base/input_error.h"
#include "http/http_server.h"
#include "process/descriptor_budget.h"
#include "process/service_manager.h"
#include "process/signals.h"
#include "report/site.h"
#include "sampler/sampler_thread.h"
#include "settings/config_file.h"
#include "settings/path_watch.h"
#include "settings/privileges.h"
#include "settings/setup.h"
#include "settings/web_config_file.h"
#include "yaml/duration.h"

namespace pmu {
namespace {

using Clock = ConfigFile::Clock;
using std::chrono::milliseconds;

constexpr milliseconds kPausePollWithoutInotify{500};
constexpr milliseconds kPauseWithoutMemory{100};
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

std::string ask_for_restart(Capabilities missing) {
  return fmt::format("a restart is needed to use {}, which was dropped as the settings did not need it",
                     name_capabilities(missing));
}

// The main thread of `serve`. It sleeps until a signal comes or a watched file changes.
class Service {
 public:
  explicit Service(const Flags& flags)
      : flags_(flags),
        log_(flags.log.style),
        web_config_(flags.web.config_file),
        budget_(claim_descriptors(kWebDescriptors)),
        config_(flags.config_file),
        pause_watch_(flags.pause_folder, PathWatch::Kind::folder),
        site_(flags.web.telemetry_path) {
    Job job = read_job();
    raise_capabilities();
    Setup setup = check_job(std::move(job));
    privileges_.emplace(flags_, setup, web_config_.paths());
    setup.machine.host.access = read_access(flags_.roots);
    start(setup);
  }

  void run() {
    while (!stopping_) {
      try {
        take_news();
        if (!stopping_) wait_for_news();
      } catch (const std::bad_alloc&) {
        spdlog::error("out of memory; trying again");
        std::this_thread::sleep_for(kPauseWithoutMemory);
      }
    }
  }

 private:
  void take_news() {
    while (const std::optional<Signal> signal = signals_->take(milliseconds(0))) {
      if (signal->number != SIGHUP) return stop();
      config_.request_reload();
    }
    follow_pause_folder();
    config_.follow_changes();
    if (config_.due() && Clock::now() >= *config_.due()) try_reload();
  }

  Job read_job() const {
    Job job = make_job(flags_, config_.text());
    job.descriptor_budget = budget_.counters;
    return job;
  }

  void start(const Setup& setup) {
    interval_ = setup.job.selection.interval;
    spdlog::info("pmu-exporter {} starts with a window of {}; capabilities kept: {}", PMU_VERSION,
                 format_duration(interval_), name_capabilities(privileges_->kept()));
    signals_ = SignalQueue({SIGHUP, SIGINT, SIGTERM});
    listen();
    paused_ = pause_is_asked(flags_);
    if (paused_) log_pause();
    sampler_.emplace(setup, paused_, [this](const SamplerStatus& status) {
      site_.publish(status);
      // After a refusal the old windows go on, which may be longer than the config's.
      manager_.feed_watchdog(status.refused_job ? status.fresh_until - boot_clock_now() : Duration(0));
    });
    manager_.ready(interval_);
    malloc_trim(0);
  }

  void listen() {
    const std::shared_ptr<const WebConfig> web = web_config_.current();
    // exporter-toolkit accepts an empty file, but it may be what a failed copy has left.
    if (!flags_.web.config_file.empty() && !web->tls && web->users.empty()) {
      spdlog::warn("the web config {} turns on neither TLS nor basic auth", flags_.web.config_file);
    }
    const auto answer = [this](const Request& request) {
      site_.record_service(web_config_.last_reload_successful(), log_.dropped_lines());
      return site_.answer(request, boot_clock_now());
    };
    server_.emplace(HttpServer::Options{.addresses = parse_listen_addresses(flags_.web.listen_addresses),
                                        .config = [this] { return web_config_.current(); },
                                        .pages = answer,
                                        .limits = {.descriptors = budget_.web}});
    for (const ListenAddress& address : server_->addresses()) {
      spdlog::info("listening on {}{}", to_text(address), web->tls ? " with TLS" : "");
    }
  }

  void stop() {
    stopping_ = true;
    limit_shutdown_time();
    manager_.stopping();
    spdlog::info("stopping");
  }

  void warn_of_failed_watches() {
    const auto is_new = [](int error, int& known) {
      return std::exchange(known, error) != error && error != 0;
    };
    if (is_new(config_.watch().error(), config_watch_error_)) {
      spdlog::warn("cannot watch {} ({}); send SIGHUP after changing it", flags_.config_file,
                   error_text(config_watch_error_));
    }
    if (is_new(pause_watch_.error(), pause_watch_error_)) {
      spdlog::warn("cannot watch the pause folder {} ({}); trying to read it twice a second",
                   flags_.pause_folder, error_text(pause_watch_error_));
    }
  }

  void wait_for_news() {
    warn_of_failed_watches();
    std::optional<milliseconds> timeout;
    if (pause_watch_.error() != 0) timeout = kPausePollWithoutInotify;
    if (const std::optional<Clock::time_point> due = config_.due()) {
      timeout = std::max(std::chrono::ceil<milliseconds>(*due - Clock::now()), milliseconds(0));
    }
    std::array<pollfd, 3> sources{{{.fd = signals_->descriptor(), .events = POLLIN},
                                   {.fd = config_.watch().descriptor(), .events = POLLIN},
                                   {.fd = pause_watch_.descriptor(), .events = POLLIN}}};
    poll(sources.data(), sources.size(), timeout ? static_cast<int>(timeout->count()) : -1);
  }

  void follow_pause_folder() {
    pause_watch_.take_news();
    if (pause_is_asked(flags_) == paused_) return;
    paused_ = !paused_;
    sampler_->set_paused(paused_);
    log_pause();
  }

  void log_pause() const {
    spdlog::info("{}: {} {}", paused_ ? "paused" : "resumed", flags_.pause_folder,
                 paused_ ? "holds a file, so the hardware counters are closed" : "holds no file");
  }

  void try_reload() {
    // Whoever sent SIGHUP may wait to hear that it is over, whatever comes of it.
    manager_.reloading();
    try {
      if (config_.reread()) reload();
    } catch (const std::exception& error) {
      site_.record_reload(false);
      const Capabilities missing = privileges_->missing_to_read(flags_.config_file);
      spdlog::error("reload failed, so the old settings stay: {}{}", error.what(),
                    missing.any() ? "; " + ask_for_restart(missing) : "");
    }
    manager_.ready(interval_);
    malloc_trim(0);
  }

  Setup check_new_settings() const {
    // A large config can take longer than a shutdown may.
    const UnblockedSignals exits_at_once({SIGINT, SIGTERM});
    return check_job(read_job());
  }

  void reload() {
    Setup setup = check_new_settings();
    const Capabilities missing = privileges_->missing_for(flags_, setup);
    if (missing.any()) throw InputError(ask_for_restart(missing));
    interval_ = setup.job.selection.interval;
    sampler_->reconfigure(std::move(setup));
    config_.mark_in_force();
    site_.record_reload(true);
    spdlog::info("reloaded {}", flags_.config_file.empty() ? "the tables" : flags_.config_file);
  }

  const Flags& flags_;
  DroppingLog log_;
  WebConfigFile web_config_;  // Before the budget, which counts its descriptors.
  const DescriptorBudget budget_;
  ConfigFile config_;
  PathWatch pause_watch_;
  Site site_;
  int config_watch_error_ = 0;  // As last logged.
  int pause_watch_error_ = 0;
  bool paused_ = false;
  bool stopping_ = false;
  std::chrono::nanoseconds interval_{0};
  ServiceManager manager_;
  std::optional<Privileges> privileges_;
  std::optional<SignalQueue> signals_;
  std::optional<HttpServer> server_;
  std::optional<SamplerThread> sampler_;  // Last, since its thread uses the others.
};

}  // namespace

int run_serve(const Flags& flags) {
  // For while the main thread is checking settings. A SIGHUP waits until the service runs.
  std::signal(SIGTERM, exit_at_once);
  std::signal(SIGINT, exit_at_once);
  block_signals({SIGHUP});
  // Also for while the last error waits for room in stderr.
  const UnblockedSignals until_and_after_the_service({SIGINT, SIGTERM});
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  Service(flags).run();
  return 0;
}

}  // namespace pmu
