// The thread that drives the fabric whenever no worker does, and that sleeps when there is nothing to do.
#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "agent/fabric/endpoint.h"
#include "agent/pool/clock.h"

namespace tileyard {

// Any thread may call.
class ProgressThread {
 public:
  // One round of work. It gives the milliseconds until the next is due: 0 for at once, and -1 for never.
  using Round = std::function<int()>;

  explicit ProgressThread(Endpoint& endpoint);
  ProgressThread(const ProgressThread&) = delete;
  ProgressThread& operator=(const ProgressThread&) = delete;
  ~ProgressThread();

  bool usable() const { return wake_ >= 0; }
  void start(Round round);
  void stop();
  // Has another round begin soon.
  void wake();
  // Whether peers may send, or reach this agent's memory, with nothing under way here.
  void expect_traffic(bool expected);
  // A worker drives the fabric by `call`, which may copy for long. While workers keep doing so the thread
  // stands by, and looks in only each millisecond: otherwise every arrival would wake it, on a core that a
  // worker needs.
  template <class Call>
  void attend(const Call& call) {
    attended_at_.store(kNever, std::memory_order_relaxed);
    call();
    attended_at_.store(now(), std::memory_order_relaxed);
  }
  bool attended() const;
  // The worker has stopped doing so, and will not be back soon.
  void leave();

 private:
  void run(const Round& round);

  Endpoint& endpoint_;
  const int wake_;
  std::atomic<bool> wanted_{false};
  std::atomic<bool> asleep_{false};
  std::atomic<bool> standing_by_{false};
  std::atomic<bool> traffic_expected_{true};
  std::atomic<bool> stopping_{false};
  std::atomic<Nanoseconds> attended_at_{0};
  std::thread thread_;
};

}  // namespace tileyard
