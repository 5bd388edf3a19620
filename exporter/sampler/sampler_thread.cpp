#include "sampler/sampler_thread.h"

#include <pthread.h>

#include <utility>

namespace pmu {

SamplerThread::SamplerThread(const Setup& setup, bool paused, Sampler::Publish publish)
    : sampler_(real_kernel(setup.job.roots), setup, std::move(publish)),
      orders_{.paused = paused},
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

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

void SamplerThread::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "pmu-sampler");
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const bool paused = orders_.paused;
    Sampler::Orders orders = std::exchange(orders_, {.paused = paused});
    lock.unlock();
    const std::chrono::steady_clock::time_point wake_at(sampler_.run(std::move(orders)));
    lock.lock();
    wake_.wait_until(lock, stop, wake_at, [&] { return orders_.setup || orders_.paused != paused; });
  }
}

}  // namespace pmu
