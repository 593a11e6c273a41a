// A thread for file operations, so that their callers never wait for a disk.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace tileyard {

// Any thread may call. The owner bounds how much it posts.
class DiskThread {
 public:
  DiskThread();
  // Runs all that was posted.
  ~DiskThread();

  // Actions run one at a time, in order.
  void post(std::function<void()> action);

 private:
  void run();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> actions_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace tileyard
