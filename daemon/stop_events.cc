#include "daemon/stop_events.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>

#include "core/check.h"

namespace tileyard {
namespace {

int open_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGUSR1);
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaddset(&signals, SIGHUP);  // unless under nohup
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);  // a limit on the size of files is a full disk like any other
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signalfd(-1, &signals, SFD_CLOEXEC);
}

std::string explain(std::uint32_t signal) {
  if (signal != SIGTERM) return signal == SIGINT ? "the daemon got SIGINT" : "the daemon got SIGHUP";
  const char* job = std::getenv("SLURM_JOB_ID");
  if (job == nullptr) return "the daemon got SIGTERM";
  return std::string("the daemon got SIGTERM, as when Slurm job ") + job +
         " is cancelled or reaches its time limit";
}

}  // namespace

StopEvents::StopEvents(int lifeline)
    : lifeline_(lifeline), signals_(open_signals()), interrupts_(eventfd(0, EFD_CLOEXEC)) {
  check(signals_ >= 0 && interrupts_ >= 0, "a new process can open two descriptors");
}

StopEvents::~StopEvents() {
  close(signals_);
  close(interrupts_);
}

void StopEvents::interrupt() const { eventfd_write(interrupts_, 1); }

std::optional<std::string> StopEvents::wait(const std::function<void()>& on_warning) const {
  for (;;) {
    std::array<pollfd, 3> events = {
        {{interrupts_, POLLIN, 0}, {signals_, POLLIN, 0}, {lifeline_, POLLIN, 0}}};
    if (poll(events.data(), events.size(), -1) < 0) continue;
    if (events[0].revents != 0) return std::nullopt;
    signalfd_siginfo signal{};
    if (events[1].revents != 0 && read(signals_, &signal, sizeof signal) > 0) {
      if (signal.ssi_signo != SIGUSR1) return explain(signal.ssi_signo);
      on_warning();
    }
    if (events[2].revents == 0) continue;
    std::array<char, 256> ignored{};
    const ssize_t bytes = read(lifeline_, ignored.data(), ignored.size());
    if (bytes == 0 || (bytes < 0 && errno != EAGAIN && errno != EINTR))
      return "the process that started it has gone";
  }
}

}  // namespace tileyard
