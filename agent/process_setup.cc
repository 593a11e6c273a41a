#include "agent/process_setup.h"

#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <csignal>

namespace tileyard {
namespace {

// A login node's soft limits reach the compute nodes.
void raise_limits() {
  for (const auto resource : {RLIMIT_MEMLOCK, RLIMIT_NOFILE}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

sigset_t stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

}  // namespace

void set_up_process() {
  raise_limits();
  for (const int reported_by_errno : {SIGPIPE, SIGXFSZ}) (void)std::signal(reported_by_errno, SIG_IGN);
  const sigset_t signals = stop_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

bool await_stop_signal(int seconds) {
  const sigset_t signals = stop_signals();
  const timespec limit{seconds, 0};
  return sigtimedwait(&signals, nullptr, &limit) > 0;
}

void log_to_file(const std::string& path) try {
  spdlog::set_default_logger(spdlog::basic_logger_mt("agent", path));
  spdlog::flush_on(spdlog::level::info);
} catch (const spdlog::spdlog_ex& error) {
  spdlog::warn("logging here instead: {}", error.what());
}

}  // namespace tileyard
