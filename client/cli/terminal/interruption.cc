#include "client/cli/terminal/interruption.h"

#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include "client/cli/terminal/failure.h"

namespace tileyard {
namespace {

std::atomic<pid_t> heir = 0;
std::atomic<bool> deferred = false;
std::atomic<bool> warned = false;

Failure interrupted() { return {Exit::job_failed, "cancelled", "interrupted"}; }

const std::stop_source& source() {
  static const std::stop_source stop;
  return stop;
}

[[noreturn]] void listen(const sigset_t& signals, const std::stop_source& stop,
                         const std::function<int(const Failure&)>& give_up) {
  while (true) {
    siginfo_t info{};
    if (sigwaitinfo(&signals, &info) < 0) continue;
    if (info.si_signo == SIGUSR1) {
      warned = true;
      continue;
    }
    if (!deferred) _exit(give_up(interrupted()));
    if (const pid_t child = heir; child != 0) {
      // The terminal's signals reach the child without our help.
      if (info.si_code != SI_KERNEL) kill(child, info.si_signo);
    } else if (!stop.request_stop() && info.si_signo == SIGINT && info.si_code == SI_KERNEL) {
      _exit(static_cast<int>(Exit::job_failed));
    }
  }
}

}  // namespace

void catch_interruptions(std::function<int(const Failure&)> give_up) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGUSR1);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // as under nohup
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A parent that ignores SIGCHLD would otherwise hide our children's exit codes from us.
  (void)std::signal(SIGCHLD, SIG_DFL);
  std::thread(listen, signals, source(), std::move(give_up)).detach();
}

void defer_interruptions() { deferred = true; }

std::stop_token interruption() { return source().get_token(); }

void pause_for(std::chrono::milliseconds time) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  const std::stop_token stop = interruption();
  if (std::condition_variable_any().wait_for(lock, stop, time, [&] { return stop.stop_requested(); })) {
    throw interrupted();
  }
}

bool take_checkpoint_request() { return warned.exchange(false); }

void pass_interruptions_to(pid_t child) { heir = child; }

}  // namespace tileyard
