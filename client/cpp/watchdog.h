// Ends calls to a daemon that has stopped answering, however long a healthy one may take over them.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>

namespace tileyard {

// Any thread may hold a Watch. The probe runs on the watchdog's own thread, and only while a Watch exists.
class Watchdog {
 public:
  // Whether the daemon answered within `kProbeTime`. It returns early once the token asks for that.
  using Probe = std::function<bool(const std::stop_token&)>;
  static constexpr std::chrono::seconds kProbeTime{1};

  // Lasts as long as one call.
  class Watch {
   public:
    explicit Watch(Watchdog& watchdog);
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;
    ~Watch();

    // Asks for a stop once the daemon is taken for lost.
    const std::stop_token& alarm() const { return alarm_; }

   private:
    Watchdog& watchdog_;
    std::stop_token alarm_;
  };

  // It counts missed probes, not time, so a pause of this process is not held against the daemon.
  Watchdog(Probe probe, std::chrono::seconds patience);

 private:
  void run(const std::stop_token& stop);

  const Probe probe_;
  const std::int64_t allowed_misses_;
  std::mutex mutex_;
  std::condition_variable_any timer_;
  std::int64_t watches_ = 0;
  std::stop_source alarm_;
  std::jthread thread_;
};

}  // namespace tileyard
