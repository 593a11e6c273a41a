#include "daemon/strand/strand.h"

#include <algorithm>

namespace tileyard {
namespace {

// A gap between ticks that is much longer than asked for was a pause.
constexpr Seconds kTick{0.25};
constexpr Seconds kLongestGap = 2 * kTick;

}  // namespace

Seconds Strand::now() const {
  return at_last_tick_ + std::min<Seconds>(Clock::now() - last_tick_, kLongestGap);
}

Handle Strand::after(Seconds delay, std::function<void()> action) {
  const std::pair key(now() + delay, ++alarms_set_);
  alarms_.emplace(key, std::move(action));
  if (key.first < next_tick_) {
    next_tick_ = key.first;
    alarms_changed_.notify_one();
  }
  return Handle([this, key] { alarms_.erase(key); });
}

void Strand::keep_time(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    at_last_tick_ = now();
    last_tick_ = Clock::now();
    run_due();
    next_tick_ = at_last_tick_ + kTick;
    if (!alarms_.empty()) next_tick_ = std::min(next_tick_, alarms_.begin()->first.first);
    const Seconds planned = next_tick_;
    alarms_changed_.wait_for(lock, stop, planned - now(), [&] { return next_tick_ != planned; });
  }
}

void Strand::skip(Seconds time) {
  const std::scoped_lock lock(mutex_);
  for (; time > Seconds{0}; time -= kTick) {
    at_last_tick_ += std::min(time, kTick);
    run_due();
  }
}

void Strand::drain() {
  while (!deferred_.empty()) {
    const auto action = std::move(deferred_.front());
    deferred_.pop_front();
    action();
  }
}

void Strand::run_due() {
  const Seconds time = now();
  while (!alarms_.empty() && alarms_.begin()->first.first <= time) {
    alarms_.extract(alarms_.begin()).mapped()();
    drain();
  }
}

}  // namespace tileyard
