// When an agent sends a heartbeat, and for how long the daemon has been silent.
#pragma once

#include <algorithm>
#include <utility>

#include "agent/pool/clock.h"

namespace tileyard {

// For one thread, which sleeps for kBeat at a time. Time is counted in those beats, so a pause of this
// process does not count.
class HeartbeatPace {
 public:
  static constexpr Nanoseconds kBeat = 250 * kMillisecond;

  HeartbeatPace(std::int32_t agents, Nanoseconds patience)
      : shortest_gap_(kBeat * (1 + (agents - 1) / kMostHeartbeatsABeat)),
        longest_gap_(std::min(patience / 4, kLongestIdleGap)) {}

  // Whether to send one now: at the shortest gap while `activity` changes, and otherwise just often enough.
  bool take_turn(std::int64_t activity) {
    if (gap_ < longest_gap_ && (activity == told_ || gap_ < shortest_gap_)) return false;
    told_ = activity;
    gap_ = 0;
    return true;
  }
  // After each beat. Returns the time since `received`, a count of the daemon's messages, last changed.
  Nanoseconds end_beat(std::int64_t received) {
    gap_ += kBeat;
    return silence_ = std::exchange(heard_, received) != received ? 0 : silence_ + kBeat;
  }

 private:
  static constexpr Nanoseconds kLongestIdleGap = 2 * kSecond;
  // A heartbeat and its answer cost the daemon about 0.2 ms, so the agents of a larger cluster skip beats.
  static constexpr std::int32_t kMostHeartbeatsABeat = 256;

  const Nanoseconds shortest_gap_;
  const Nanoseconds longest_gap_;
  Nanoseconds gap_ = kLongestIdleGap;
  Nanoseconds silence_ = 0;
  std::int64_t told_ = 0;
  std::int64_t heard_ = 0;
};

}  // namespace tileyard
