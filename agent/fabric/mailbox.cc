#include "agent/fabric/mailbox.h"

#include <mutex>

namespace tileyard {

std::size_t Mailbox::take(std::span<Notice> notices) {
  const std::uint64_t first = taken.load(std::memory_order_relaxed);
  std::size_t count = 0;
  for (; count < notices.size(); ++count) {
    const Slot& slot = slots[(first + count) % kSlots];
    if (slot.mark.load(std::memory_order_acquire) != first + count + 1) break;
    notices[count] = slot.notice;
  }
  taken.store(first + count, std::memory_order_release);
  return count;
}

bool MailboxWriter::put(std::span<const Notice> notices) {
  const std::scoped_lock lock(lock_);
  const std::uint64_t before = put_;
  while (!backlog_.empty() && try_put(backlog_.front())) backlog_.pop_front();
  for (const Notice& notice : notices) {
    if (!backlog_.empty() || !try_put(notice)) backlog_.push_back(notice);
  }
  has_backlog_.store(!backlog_.empty(), std::memory_order_relaxed);
  return put_ != before;
}

bool MailboxWriter::try_put(const Notice& notice) {
  if (put_ - known_taken_ == Mailbox::kSlots) known_taken_ = mailbox_.taken.load(std::memory_order_acquire);
  if (put_ - known_taken_ == Mailbox::kSlots) return false;
  Mailbox::Slot& slot = mailbox_.slots[put_ % Mailbox::kSlots];
  slot.notice = notice;
  slot.mark.store(++put_, std::memory_order_release);
  return true;
}

}  // namespace tileyard
