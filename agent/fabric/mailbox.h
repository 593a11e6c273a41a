// A ring of notices from one agent to another on the same host, in the receiver's shared memory.
#pragma once

#include <array>
#include <atomic>
#include <deque>

#include "agent/pool/spin_lock.h"
#include "core/plan/notice.h"

namespace tileyard {

// Zeroed memory is an empty mailbox.
struct Mailbox {
  static constexpr std::uint64_t kSlots = 1024;

  // A notice and its mark share a cache line, so that it arrives with one miss.
  struct alignas(kCacheLine) Slot {
    Notice notice;
    std::atomic<std::uint64_t> mark;  // one more than its position in the stream
  };

  alignas(kCacheLine) std::atomic<std::uint32_t> attached;  // the sender has mapped this memory
  alignas(kCacheLine) std::atomic<std::uint64_t> taken;
  std::array<Slot, kSlots> slots;

  bool has_mail() const {
    const std::uint64_t next = taken.load(std::memory_order_relaxed);
    return slots[next % kSlots].mark.load(std::memory_order_acquire) == next + 1;
  }
  // One thread at a time. Returns how many it put in `notices`.
  std::size_t take(std::span<Notice> notices);
};

// The sending end. Any thread may call.
class MailboxWriter {
 public:
  explicit MailboxWriter(Mailbox& mailbox) : mailbox_(mailbox) { mailbox.attached = 1; }

  // What does not fit waits here, oldest first, for a later call. The planner's per-tile state bounds it.
  // True if anything went in.
  bool put(std::span<const Notice> notices);
  bool has_backlog() const { return has_backlog_.load(std::memory_order_relaxed); }

 private:
  bool try_put(const Notice& notice);

  Mailbox& mailbox_;
  SpinLock lock_;
  std::uint64_t put_ = 0;
  std::uint64_t known_taken_ = 0;
  std::deque<Notice> backlog_;
  std::atomic<bool> has_backlog_{false};
};

}  // namespace tileyard
