#include "client/cli/processes/process.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <thread>

#include "client/cli/terminal/failure.h"
#include "core/cluster_directory.h"

namespace tileyard {
namespace {

using Clock = std::chrono::steady_clock;

std::string system_message(int error) { return std::generic_category().message(error); }

// Empty unless the process exists and still has a thread that runs.
std::string birth_of(pid_t pid) {
  constexpr std::size_t kThreads = 17;  // counted from the state, which follows the name
  constexpr std::size_t kStartTime = 19;
  const std::string stat = read_trimmed_file(absl::StrCat("/proc/", pid, "/stat")).value_or("");
  const std::size_t name_end = stat.rfind(") ");
  if (name_end == std::string::npos) return "";
  const std::vector<std::string> fields = absl::StrSplit(stat.substr(name_end + 2), ' ');
  if (fields.size() <= kStartTime || (fields[0] == "Z" && fields[kThreads] == "1")) return "";
  return fields[kStartTime];
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
  std::vector<std::string> all = changes;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "="));
    const auto replaces = [&](const std::string& change) {
      return change.starts_with(absl::StrCat(name, "="));
    };
    if (std::ranges::none_of(changes, replaces)) all.emplace_back(*entry);
  }
  return all;
}

// Runs between fork and exec in a program with threads, so it must not allocate or lock.
[[noreturn]] void become(const ProcessSpec& spec, pid_t parent, char** words, char** environment,
                         int report) {
  constexpr int kCloseRange = 436;  // older C libraries know neither this call nor its flag
  constexpr unsigned kCloseOnExec = 4;
  if (spec.orphan_signal != 0 && (prctl(PR_SET_PDEATHSIG, spec.orphan_signal) != 0 || getppid() != parent))
    _exit(1);
  const int fallback = spec.background ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
  const std::array<int, 3> streams = {spec.input, spec.output, spec.errors};
  for (int number = 0; number < 3; ++number) {
    const int from = streams[number] >= 0 ? streams[number] : fallback;
    if (from >= 0 && dup2(from, number) == from) fcntl(number, F_SETFD, 0);
  }
  if (spec.background) {
    setsid();
    syscall(kCloseRange, 3U, ~0U, kCloseOnExec);
  }
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  execvpe(words[0], words, environment);
  const int error = errno;
  _exit(write(report, &error, sizeof error) < 0 ? 126 : 127);
}

}  // namespace

Process Process::start(const ProcessSpec& spec) {
  std::vector<std::string> words = spec.words;
  std::vector<std::string> environment = environment_with(spec.environment);
  std::vector<char*> word_pointers = pointers_to(words);
  std::vector<char*> environment_pointers = pointers_to(environment);
  const auto cannot_run = [&](int error) {
    return bad_input("cannot run ", words[0], ": ", system_message(error));
  };

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw cannot_run(errno);
  const Descriptor reports(ends[0]);
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid == 0) become(spec, parent, word_pointers.data(), environment_pointers.data(), ends[1]);
  int error = errno;
  close(ends[1]);
  if (pid < 0) throw cannot_run(error);

  Process process(pid, birth_of(pid));
  process.child_ = true;
  if (read(reports.number(), &error, sizeof error) > 0) {
    process.wait();
    throw cannot_run(error);
  }
  return process;
}

Process Process::start_logged(ProcessSpec spec, const std::string& log_path) {
  Descriptor log(open(log_path.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600));
  if (!log) throw bad_input("cannot write ", log_path, ": ", system_message(errno));
  spec.output = spec.errors = log.number();
  Process process = start(spec);
  process.log_ = std::move(log);
  return process;
}

Process Process::self() { return {getpid(), birth_of(getpid())}; }

bool Process::running() {
  if (!child_) return !birth_.empty() && birth_of(pid_) == birth_;
  int status = 0;
  if (!status_ && waitpid(pid_, &status, WNOHANG) != 0) status_ = status;
  return !status_;
}

void Process::signal(int number) {
  if (running()) kill(pid_, number);
}

int Process::wait() {
  int status = 0;
  while (!status_) {
    if (waitpid(pid_, &status, 0) > 0 || errno != EINTR) status_ = status;
  }
  return WIFEXITED(*status_) ? WEXITSTATUS(*status_) : 128 + WTERMSIG(*status_);
}

std::string Process::last_words() const {
  const int status = status_.value_or(0);
  const std::string line = last_line(log_.number());
  if (WIFSIGNALED(status)) {
    return absl::StrCat("it was ended by signal ", WTERMSIG(status), line.empty() ? "" : " after: ", line);
  }
  return line.empty() ? absl::StrCat("it exited with code ", WEXITSTATUS(status)) : line;
}

void end_processes(std::vector<Process>& processes, std::chrono::milliseconds grace) {
  // A killed process still has to give back its memory.
  constexpr std::chrono::seconds kTimeToDie{30};
  const auto signal_and_wait = [&](int number, Clock::time_point deadline) {
    for (Process& process : processes) process.signal(number);
    for (Process& process : processes) {
      while (process.running() && Clock::now() < deadline)
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  };
  signal_and_wait(SIGCONT, Clock::now() + grace);
  signal_and_wait(SIGKILL, Clock::now() + kTimeToDie);
}

std::string sibling_program(const std::string& name) {
  const std::filesystem::path path = std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
  if (access(path.c_str(), X_OK) != 0) {
    throw no_cluster("cannot run ", path.string(), ": ", system_message(errno),
                     "; keep tileyard, tileyard-daemon and tileyard-agent in one directory");
  }
  return path;
}

std::string last_line(int descriptor) {
  std::array<char, 4096> tail{};
  const off_t start = std::max<off_t>(lseek(descriptor, 0, SEEK_END) - std::ssize(tail), 0);
  const ssize_t size = std::max<ssize_t>(pread(descriptor, tail.data(), tail.size(), start), 0);
  const std::string_view text = absl::StripTrailingAsciiWhitespace(std::string_view(tail.data(), size));
  return std::string(text.substr(text.rfind('\n') + 1));
}

}  // namespace tileyard
