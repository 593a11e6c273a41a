#include "agent/pool/parking.h"

#include <climits>

#include "agent/pool/pool.h"

namespace tileyard {

void Parking::wait(const Signal& signal, Nanoseconds deadline, const std::atomic<bool>& abandon) {
  if (signal.set) return;
  Wait wait{};
  pool_.suspend([&](Coroutine& stack) {
    const std::scoped_lock lock(mutex_);
    if (signal.set || abandon) return pool_.resume(stack);
    wait = {&stack, &abandon, by_signal_.emplace(&signal, &wait), by_deadline_.emplace(deadline, &wait)};
    if (deadline < deadline_) {
      deadline_ = deadline;
      pool_.doorbell().ring(INT_MAX);  // sleepers must wake sooner than they meant to
    }
  });
}

void Parking::set(Signal& signal) {
  const std::scoped_lock lock(mutex_);
  signal.set = true;
  for (auto found = by_signal_.find(&signal); found != by_signal_.end(); found = by_signal_.find(&signal))
    end(*found->second);
}

void Parking::announce(const std::atomic<bool>& abandon) {
  const std::scoped_lock lock(mutex_);
  for (auto next = by_signal_.begin(); next != by_signal_.end();) {
    const Wait& wait = *(next++)->second;
    if (wait.abandon == &abandon) end(wait);
  }
}

void Parking::expire_slowly() {
  const std::scoped_lock lock(mutex_);
  const Nanoseconds time = now();
  while (deadline_ <= time) end(*by_deadline_.begin()->second);
}

// The wait lives on the task's stack, so it is gone once the task resumes.
void Parking::end(const Wait& wait) {
  by_signal_.erase(wait.by_signal);
  by_deadline_.erase(wait.by_deadline);
  deadline_ = by_deadline_.empty() ? kNever : by_deadline_.begin()->first;
  pool_.resume(*wait.stack);
}

}  // namespace tileyard
