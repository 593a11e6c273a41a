#include "daemon/journal/disk_thread.h"

namespace tileyard {

DiskThread::DiskThread() : thread_([this] { run(); }) {}

DiskThread::~DiskThread() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void DiskThread::post(std::function<void()> action) {
  {
    const std::scoped_lock lock(mutex_);
    actions_.push_back(std::move(action));
  }
  changed_.notify_one();
}

void DiskThread::run() {
  for (;;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return closing_ || !actions_.empty(); });
    if (actions_.empty()) return;
    const std::function<void()> action = std::move(actions_.front());
    actions_.pop_front();
    lock.unlock();
    action();
  }
}

}  // namespace tileyard
