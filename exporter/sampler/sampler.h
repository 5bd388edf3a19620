#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "model/snapshot.h"
#include "sources/job.h"

namespace pmu {

// The thread that owns all counters. It publishes a snapshot at the end of each window, and replans when
// the machine or the job changes. The first window of each plan lasts at most a second. Metrics that are
// missing are logged once, with their fix.
class Sampler {
 public:
  // Called in the sampler's thread after every window, even one with no value, and at once on a pause.
  using Publish = std::function<void(std::shared_ptr<const Snapshot>)>;

  Sampler(Job job, Machine machine, bool paused, Publish publish);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler();

  // These two return at once, and may be called from any thread.
  void reconfigure(Job job, Machine machine);
  void set_paused(bool paused);

 private:
  struct Orders {
    std::optional<std::pair<Job, Machine>> job;
    bool paused = false;
    bool stop = false;
  };

  void run();

  Publish publish_;
  std::mutex mutex_;
  std::condition_variable wake_;
  Orders orders_;
  std::thread thread_;
};

}  // namespace pmu
