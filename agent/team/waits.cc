#include "agent/team/waits.h"

namespace tileyard {
namespace {

// A waiting member keeps a worker that nothing else wants for this long, because waking costs many times what
// a message does.
constexpr Nanoseconds kSpin = 2 * kMillisecond;
// Driving the fabric may move megabytes with nothing to show for it until the last has come.
constexpr Nanoseconds kSpinOnTheFabric = 10 * kMillisecond;
constexpr Nanoseconds kBetweenYields = kMillisecond;
constexpr Nanoseconds kSpinOnASharedCore = 100 * kMicrosecond;
constexpr int kSpinsBetweenLooks = 16;
// A member that never sleeps offers its worker to other tasks this often.
constexpr Nanoseconds kSlice = 5 * kMillisecond;
constexpr std::uint32_t kTurnsBetweenLooks = 64;
// For what nothing announces: room in a ring, and the worker's turn with another task.
constexpr Nanoseconds kNap = 100 * kMicrosecond;
// Only a member that has waited this long takes part in the search for a deadlock.
constexpr Nanoseconds kSuspiciousWait = 20 * kMillisecond;

}  // namespace

bool MemberWaits::progress() {
  if (transport_.going()) advance(callbacks_.running() ? Mode::quiet : Mode::with_callbacks);
  share_worker();
  return transport_.going();
}

bool MemberWaits::until(Condition done) {
  if (callbacks_.running()) {
    transport_.fail(Reason::invalid_input, concat("member ", post_.ground().rank,
                                                  " waits inside a callback or a remote call: use `then`"));
    return false;
  }
  callbacks_.note_activity();
  transport_.flush();
  return wait(done, Mode::with_callbacks);
}

bool MemberWaits::until_all_return() {
  returned_ = true;
  if (transport_.going()) callbacks_.protocol().returned();
  return until([&] { return census_.ended(); });
}

bool MemberWaits::advance(Mode mode) {
  if (mode != Mode::with_callbacks) return transport_.poll();
  transport_.channels().flush();
  bool moved = transport_.poll();
  moved |= callbacks_.run();
  transport_.flush();
  return moved;
}

bool MemberWaits::wait(Condition done, Mode mode) {
  Pool& pool = post_.ground().pool;
  const bool shared_core = pool.oversubscribed();
  const bool uses_fabric = teammates_.uses_fabric();
  const Nanoseconds spin_on_own_core = uses_fabric ? kSpinOnTheFabric : kSpin;
  const Nanoseconds spin = shared_core ? kSpinOnASharedCore : spin_on_own_core;
  Nanoseconds idle_since = kNever;
  Nanoseconds yielded_at = 0;
  share_worker();
  for (int spins = 1; transport_.going(); ++spins) {
    if (done()) return true;
    if (advance(mode)) {
      idle_since = kNever;
      share_worker();
      continue;
    }
    const bool may_answer = mode == Mode::with_callbacks && census_.asked() && !transport_.one_sided().busy();
    if (may_answer && returned_ && transport_.going()) census_.answer(callbacks_.activity(), "");
    if (shared_core) {
      sched_yield();
    } else {
      relax_cpu();
      if (spins % kSpinsBetweenLooks != 0) continue;
    }
    const Nanoseconds time = now();
    idle_since = std::min(idle_since, time);
    if (time - idle_since < spin && !pool.wanted()) {
      // What it waits for may need a progress thread that has woken on this core.
      if (time - std::max(idle_since, yielded_at) > (uses_fabric ? kBetweenYields : kSpinOnASharedCore)) {
        sched_yield();
        yielded_at = time;
      }
      continue;
    }
    if (mode == Mode::quiet_unannounced)
      sleep(done, mode, time + kNap);
    else if (!may_answer || returned_)
      sleep(done, mode, kNever);
    else if (time - idle_since < kSuspiciousWait)
      sleep(done, mode, idle_since + kSuspiciousWait);
    else if (!done())
      census_.answer(callbacks_.activity(), waiting_for());
  }
  return false;
}

// Members on this host look at the flag after each store that this one may be waiting for.
void MemberWaits::sleep(Condition done, Mode mode, Nanoseconds deadline) {
  std::atomic<bool>& asleep = teammates_.asleep();
  asleep = true;
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (!advance(mode) && transport_.going() && !done()) {
    post_.sleep(deadline, true);
    working_since_ = now();
  }
  asleep.store(false, std::memory_order_relaxed);
}

void MemberWaits::share_worker() {
  if (++turns_ % kTurnsBetweenLooks != 0 || now() - working_since_ < kSlice) return;
  const TeamGround& ground = post_.ground();
  if (ground.pool.wanted()) {
    const Parking::Signal never;
    ground.network.leave_fabric();
    ground.pool.parking().wait(never, now() + kNap, ground.stopping);
  }
  working_since_ = now();
}

std::string MemberWaits::waiting_for() {
  const std::string collective = callbacks_.protocol().waiting_for();
  return collective.empty() ? "a future" : collective;
}

}  // namespace tileyard
