// The one lock under which all of the daemon's state lives, and its clock.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <stop_token>

#include "daemon/strand/handle.h"

namespace tileyard {

using Seconds = std::chrono::duration<double>;

// Whichever thread has an event handles it at once, in a turn, so no event waits for another thread to wake.
// Nothing in a turn blocks. A class that is "owned by the strand" may be used only within a turn.
class Strand {
 public:
  // Runs `event`, then all that it deferred. Any thread may call, but not from within a turn.
  template <class Event>
  void run(const Event& event) {
    const std::scoped_lock lock(mutex_);
    event();
    drain();
  }

  // Runs `action` later in this turn.
  void defer(std::function<void()> action) { deferred_.push_back(std::move(action)); }
  // Whether nothing is deferred.
  bool settled() const { return deferred_.empty(); }

  // Time since the start, in which a pause of this process counts as half a second at most.
  Seconds now() const;
  // Runs `action` after `delay`, unless the handle is gone by then.
  Handle after(Seconds delay, std::function<void()> action);

  // The body of the thread that runs what is due. Call outside a turn.
  void keep_time(const std::stop_token& stop);
  // Moves the clock on, in place of that thread. Call outside a turn.
  void skip(Seconds time);

 private:
  using Clock = std::chrono::steady_clock;

  void drain();
  void run_due();

  std::mutex mutex_;
  std::deque<std::function<void()>> deferred_;  // empty between turns
  std::condition_variable_any alarms_changed_;
  std::map<std::pair<Seconds, std::uint64_t>, std::function<void()>> alarms_;
  std::uint64_t alarms_set_ = 0;
  Seconds next_tick_{0};
  Seconds at_last_tick_{0};
  Clock::time_point last_tick_ = Clock::now();
};

}  // namespace tileyard
