// Keeps the tiles of jobs that page moving while all workers are in long tasks.
#pragma once

#include <thread>

#include "agent/fabric/network.h"

namespace tileyard {

// A thread that passes on the tile store's answers, which cannot run under its lock, and reads the mailboxes
// when a neighbour asks for a tile. Any thread may call.
class Pager {
 public:
  // Once the network is connected.
  explicit Pager(Network& network) : network_(network), thread_([this] { serve(); }) {}
  Pager(const Pager&) = delete;
  Pager& operator=(const Pager&) = delete;
  ~Pager() {
    stopping_ = true;
    network_.pager_doorbell().ring();
    thread_.join();
  }

  void post(std::function<void()> errand) {
    const std::scoped_lock lock(mutex_);
    errands_.push_back(std::move(errand));
    network_.pager_doorbell().ring();
  }

 private:
  void serve() {
    pthread_setname_np(pthread_self(), "pager");
    const auto has_work = [this] {
      const std::scoped_lock lock(mutex_);
      return stopping_ || !errands_.empty() || network_.has_work();
    };
    while (!stopping_) {
      network_.pager_doorbell().sleep_unless(has_work, [] { return kNever; });
      std::unique_lock lock(mutex_);
      const std::vector<std::function<void()>> errands = std::exchange(errands_, {});
      lock.unlock();
      for (const std::function<void()>& errand : errands) errand();
      if (!network_.poll() && errands.empty()) std::this_thread::yield();  // a worker has the mailbox
    }
  }

  Network& network_;
  std::mutex mutex_;
  std::vector<std::function<void()>> errands_;  // one for each pin or claim at most
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace tileyard
