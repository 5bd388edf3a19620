#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "sampler/sampler.h"

namespace pmu {

// The thread that owns all counters, on the real kernel. It sleeps until a window ends or an order comes.
class SamplerThread {
 public:
  SamplerThread(const Setup& setup, bool paused, Sampler::Publish publish);

  // These two return at once, and may be called from any thread.
  void reconfigure(Setup setup);
  void set_paused(bool paused);

 private:
  void run(const std::stop_token& stop);

  Sampler sampler_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  Sampler::Orders orders_;
  std::jthread thread_;
};

}  // namespace pmu
