#include "agent/restart.h"

#include <execinfo.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <filesystem>
#include <random>
#include <sstream>

#include "agent/executor/job.h"
#include "agent/jobs/survey_queue.h"

namespace tileyard {
namespace {

constexpr const char* kLifeVariable = "TILEYARD_AGENT_LIFE";
constexpr std::string_view kCrashPrefix = "TILEYARD_AGENT_CRASH=";
constexpr std::array kFatalSignals = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};

// All that `restart` needs is made beforehand, since after a crash the heap is not to be trusted.
struct NextLife {
  char** argv = nullptr;
  std::vector<char*> environment;
  std::string life;
  std::vector<int> kept_descriptors;
  std::array<char, 512> crash{};
  std::array<cpu_set_t, 8> cores{};
  int parent_death_signal = 0;
  std::atomic<bool> begun{false};
};

NextLife& next_life() {
  static auto* const life = new NextLife;
  return *life;
}

std::optional<std::string> take_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr) return std::nullopt;
  std::string text = value;
  unsetenv(name.c_str());
  return text;
}

// libfabric and plugins open descriptors that would outlive the program.
void close_descriptors_on_exec() {
  constexpr int kCloseRange = 436;
  constexpr unsigned kOnExec = 4;
  if (syscall(kCloseRange, 3U, ~0U, kOnExec) == 0) return;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  for (int descriptor = 3; std::cmp_less(descriptor, std::min<rlim_t>(limit.rlim_cur, 1 << 20)); ++descriptor)
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

// Only the first thread to get here goes on.
void claim_restart() {
  if (!next_life().begun.exchange(true)) return;
  while (true) pause();
}

[[noreturn]] void execute_again() {
  NextLife& next = next_life();
  // The new program takes these from the calling thread, which may be a pinned worker in a signal handler.
  sched_setaffinity(0, sizeof next.cores, next.cores.data());
  prctl(PR_SET_PDEATHSIG, next.parent_death_signal);
  sigset_t fatal;
  sigemptyset(&fatal);
  for (const int signal : kFatalSignals) sigaddset(&fatal, signal);
  pthread_sigmask(SIG_UNBLOCK, &fatal, nullptr);
  close_descriptors_on_exec();
  for (const int descriptor : next.kept_descriptors) fcntl(descriptor, F_SETFD, 0);
  execve("/proc/self/exe", next.argv, next.environment.data());
  _exit(1);
}

// Returns only if the thread is at work for no job. `signal` is 0 for a call of `exit`.
void restart_for_a_job(int signal) {
  const Worker* worker = Worker::current();
  const Job* job = worker != nullptr ? dynamic_cast<const Job*>(worker->serving) : nullptr;
  const std::int64_t id = job != nullptr ? job->id() : SurveyQueue::job_on_this_thread();
  if (id == 0) return;
  claim_restart();

  std::array<void*, 64> frames;
  backtrace_symbols_fd(frames.data(), backtrace(frames.data(), frames.size()), STDERR_FILENO);
  const ty_kernel* kernel = job != nullptr ? job->kernel_on(*worker) : nullptr;
  std::array<char, 512>& crash = next_life().crash;
  char* end = crash.data() + kCrashPrefix.size();
  for (const std::int64_t number : {id, std::int64_t{signal}}) {
    end = std::to_chars(end, end + 20, number).ptr;
    *end++ = ' ';
  }
  if (kernel != nullptr) kernel->signature.name.copy(end, crash.size() / 2);
  execute_again();
}

void on_fatal_signal(int signal, siginfo_t* cause, void* /*context*/) {
  const bool from_outside = cause->si_code <= 0 && cause->si_pid != getpid();
  if (!from_outside) restart_for_a_job(signal);
  (void)std::signal(signal, SIG_DFL);
  (void)raise(signal);
}

}  // namespace

Inheritance inherit(char** argv) {
  NextLife& next = next_life();
  next.argv = argv;
  sched_getaffinity(0, sizeof next.cores, next.cores.data());
  prctl(PR_GET_PDEATHSIG, &next.parent_death_signal);

  Inheritance inheritance;
  std::istringstream life(take_variable(kLifeVariable).value_or(""));
  inheritance.restarted = static_cast<bool>(life >> inheritance.identity >> inheritance.daemon_patience);
  if (inheritance.restarted) {
    for (int copy = 0; life >> copy;) inheritance.plugin_copies.push_back(copy);
    prctl(PR_SET_NAME, std::filesystem::path(argv[0]).filename().c_str());
  } else {
    std::random_device random;
    inheritance.identity = concat(random(), "-", random(), "-", random());
  }
  std::istringstream crash(
      take_variable(std::string(kCrashPrefix.substr(0, kCrashPrefix.size() - 1))).value_or(""));
  Inheritance::Crash found;
  if (int signal = 0; crash >> found.job >> signal) {
    crash >> found.kernel;
    found.message = signal == 0 ? "a call of exit" : concat("signal ", signal, " (", strsignal(signal), ")");
    inheritance.crash = found;
  }

  for (char** variable = environ; *variable != nullptr; ++variable) next.environment.push_back(*variable);
  kCrashPrefix.copy(next.crash.data(), kCrashPrefix.size());
  next.environment.insert(next.environment.end(), {next.crash.data(), nullptr, nullptr});
  bequeath(inheritance);
  return inheritance;
}

void bequeath(const Inheritance& inheritance) {
  NextLife& next = next_life();
  next.life = concat(kLifeVariable, "=", inheritance.identity, " ", inheritance.daemon_patience);
  next.kept_descriptors = inheritance.plugin_copies;
  for (const int copy : inheritance.plugin_copies) next.life += concat(" ", copy);
  next.environment[next.environment.size() - 2] = next.life.data();
}

void restart() {
  claim_restart();
  execute_again();
}

void outlive_crashes() {
  std::array<void*, 1> frame;
  backtrace(frame.data(), frame.size());  // its first call loads a library
  struct sigaction action{};
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : kFatalSignals) sigaction(signal, &action, nullptr);
  (void)std::atexit([] { restart_for_a_job(0); });
}

}  // namespace tileyard
