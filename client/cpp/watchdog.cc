#include "client/cpp/watchdog.h"

#include <utility>

namespace tileyard {

Watchdog::Watch::Watch(Watchdog& watchdog) : watchdog_(watchdog) {
  const std::scoped_lock lock(watchdog_.mutex_);
  ++watchdog_.watches_;
  alarm_ = watchdog_.alarm_.get_token();
}

Watchdog::Watch::~Watch() {
  const std::scoped_lock lock(watchdog_.mutex_);
  --watchdog_.watches_;
}

Watchdog::Watchdog(Probe probe, std::chrono::seconds patience)
    : probe_(std::move(probe)),
      allowed_misses_(patience / kProbeTime),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Watchdog::run(const std::stop_token& stop) {
  std::int64_t misses = 0;
  auto next = std::chrono::steady_clock::now() + kProbeTime;
  std::unique_lock lock(mutex_);
  while (!timer_.wait_until(lock, stop, next, [&] { return stop.stop_requested(); })) {
    next = std::chrono::steady_clock::now() + kProbeTime;
    if (watches_ == 0) {
      misses = 0;
      continue;
    }
    lock.unlock();
    misses = probe_(stop) ? 0 : misses + 1;
    lock.lock();
    if (misses < allowed_misses_) continue;
    misses = 0;
    // Later calls get a new alarm, since the daemon may wake.
    std::exchange(alarm_, {}).request_stop();
  }
}

}  // namespace tileyard
