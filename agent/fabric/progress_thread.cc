#include "agent/fabric/progress_thread.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace tileyard {
namespace {

constexpr Nanoseconds kAttention = 200 * kMicrosecond;
constexpr int kStandByMilliseconds = 1;

// Asks Linux 6.12 or later for a short time slice, with which a waking thread preempts a worker at once.
void prefer_this_thread() {
  struct {
    std::uint32_t size = 48, policy = 0;
    std::uint64_t flags = 0;
    std::int32_t nice = ::nice(0);
    std::uint32_t priority = 0;
    std::uint64_t runtime = 300 * kMicrosecond, deadline = 0, period = 0;
  } attributes;
  if (sched_getscheduler(0) == SCHED_OTHER) syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

ProgressThread::ProgressThread(Endpoint& endpoint)
    : endpoint_(endpoint), wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

ProgressThread::~ProgressThread() {
  stop();
  close(wake_);
}

void ProgressThread::start(Round round) {
  thread_ = std::thread([this, round = std::move(round)] { run(round); });
}

void ProgressThread::stop() {
  stopping_ = true;
  wake();
  if (thread_.joinable()) thread_.join();
}

void ProgressThread::wake() {
  wanted_ = true;
  if (asleep_.exchange(false)) eventfd_write(wake_, 1);
}

void ProgressThread::expect_traffic(bool expected) {
  if (!traffic_expected_.exchange(expected) && expected && !endpoint_.can_sleep()) wake();
}

void ProgressThread::leave() {
  attended_at_ = 0;
  if (standing_by_) wake();
}

bool ProgressThread::attended() const { return now() - attended_at_.load() < kAttention; }

void ProgressThread::run(const Round& round) {
  pthread_setname_np(pthread_self(), "progress");
  prefer_this_thread();
  for (bool wanted = true; !stopping_; wanted = wanted_.exchange(false)) {
    standing_by_ = true;  // first, so that `leave` either sees it or is seen
    const bool stand_by = !wanted && attended();
    standing_by_ = stand_by;
    const int due = stand_by ? kStandByMilliseconds : round();
    if (due == 0) continue;
    asleep_ = true;
    pollfd descriptor{wake_, POLLIN, 0};
    if (!wanted_ && stand_by)
      poll(&descriptor, 1, due);
    else if (!wanted_)
      endpoint_.wait(wake_, due, due > 0 || traffic_expected_);
    asleep_ = false;
    eventfd_t wakes = 0;
    eventfd_read(wake_, &wakes);
  }
}

}  // namespace tileyard
