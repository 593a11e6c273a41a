// How far this agent's clock is ahead of the daemon's, from the round trips of heartbeats.
#pragma once

#include <cstdlib>

#include "agent/pool/clock.h"

namespace tileyard {

// For one thread.
class DaemonClock {
 public:
  // The quickest round trip bounds the error best. The bound ages, since clocks drift.
  void observe(Nanoseconds sent, Nanoseconds answered_by_daemon) {
    const Nanoseconds round_trip = now() - sent;
    if (round_trip > (best_round_trip_ += 10 * kMicrosecond)) return;
    best_round_trip_ = round_trip;
    offset_ = sent + round_trip / 2 - answered_by_daemon;
    // Within that error the two clocks may be one, as they are on one host.
    if (std::abs(offset_) <= round_trip / 2 + 1) offset_ = 0;
  }
  Nanoseconds offset() const { return offset_; }

 private:
  Nanoseconds best_round_trip_ = 60 * kSecond;
  Nanoseconds offset_ = 0;
};

}  // namespace tileyard
