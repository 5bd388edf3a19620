#include "sampler/sampler_thread.h"

#include <pthread.h>

#include <utility>

namespace pmu {

SamplerThread::SamplerThread(const Setup& setup, bool paused, Sampler::Publish publish)
    : sampler_(real_kernel(setup.job.roots), setup, std::move(publish)),
      orders_{.paused = paused},
      thread_([this] { run(); }) {}

SamplerThread::~SamplerThread() {
  {
    const std::scoped_lock lock(mutex_);
    stop_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void SamplerThread::reconfigure(Setup setup) {
  const std::scoped_lock lock(mutex_);
  orders_.setup = std::move(setup);
  wake_.notify_one();
}

void SamplerThread::set_paused(bool paused) {
  const std::scoped_lock lock(mutex_);
  orders_.paused = paused;
  wake_.notify_one();
}

void SamplerThread::run() {
  pthread_setname_np(pthread_self(), "pmu-sampler");
  std::unique_lock lock(mutex_);
  while (!stop_) {
    const bool paused = orders_.paused;
    Sampler::Orders orders = std::exchange(orders_, {.paused = paused});
    lock.unlock();
    const std::chrono::steady_clock::time_point wake_at(sampler_.run(std::move(orders)));
    lock.lock();
    wake_.wait_until(lock, wake_at, [&] { return stop_ || orders_.setup || orders_.paused != paused; });
  }
}

}  // namespace pmu
