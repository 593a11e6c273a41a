#include "agent/pool/doorbell.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

namespace tileyard {

void Doorbell::sleep_unless(absl::FunctionRef<bool()> has_work, absl::FunctionRef<Nanoseconds()> deadline) {
  const std::uint32_t rings = rings_.load();
  sleepers_.fetch_add(1);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (!has_work()) {
    const Nanoseconds until = deadline();
    const Nanoseconds left = std::max<Nanoseconds>(until - now(), 0);
    const timespec timeout{left / kSecond, left % kSecond};
    syscall(SYS_futex, &rings_, FUTEX_WAIT, rings, until == kNever ? nullptr : &timeout, nullptr, 0);
  }
  sleepers_.fetch_sub(1);
}

void Doorbell::wake(int count) {
  rings_.fetch_add(1);
  syscall(SYS_futex, &rings_, FUTEX_WAKE, count, nullptr, nullptr, 0);
}

}  // namespace tileyard
