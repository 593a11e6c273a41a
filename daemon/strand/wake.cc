#include "daemon/strand/wake.h"

#include <atomic>

namespace tileyard {

void Wake::operator()() const {
  const auto target = target_.lock();
  if (!target || std::exchange(target->queued, true)) return;
  target->strand.defer([weak = target_] {
    if (const auto alive = weak.lock()) {
      alive->queued = false;
      alive->look();
    }
  });
}

Waker::Waker(Strand& strand, std::function<void()> look) {
  static std::atomic<std::uint64_t> made = 0;
  target_ = std::make_shared<Wake::Target>(strand, std::move(look), ++made);
}

Wake Waker::wake() const {
  Wake wake;
  wake.target_ = target_;
  return wake;
}

void Signal::wait(const Wake& wake) {
  if (const auto target = wake.target_.lock()) waiting_.emplace(target->serial, wake);
  if (waiting_.size() < prune_at_) return;
  std::erase_if(waiting_, [](const auto& entry) { return entry.second.target_.expired(); });
  prune_at_ = 2 * waiting_.size() + 16;
}

void Signal::notify() {
  for (const auto& [serial, wake] : waiting_) wake();
  waiting_.clear();
}

}  // namespace tileyard
