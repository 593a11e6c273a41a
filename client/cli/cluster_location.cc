#include "client/cli/cluster_location.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "client/cli/failure.h"
#include "core/cluster_directory.h"
#include "core/formats/atomic_file.h"

namespace tileyard {
namespace {

// Its first line is the heading, and each other line is a process id and its start time.
constexpr const char* kProcessesFile = "/processes";

std::string heading() {
  std::error_code ignored;
  return absl::StrCat("version 1, boot ", read_trimmed_file("/proc/sys/kernel/random/boot_id").value_or(""),
                      ", ", std::filesystem::read_symlink("/proc/self/ns/pid", ignored).string());
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string home_directory() {
  if (std::string home = variable("HOME"); !home.empty()) return home;
  const passwd* user = getpwuid(getuid());
  return user == nullptr ? "/" : user->pw_dir;
}

}  // namespace

ClusterLocation ClusterLocation::of(const Arguments& arguments) {
  const std::string chosen = arguments.text("--cluster", variable("TILEYARD_CLUSTER"));
  return {std::filesystem::absolute(chosen.empty() ? home_directory() + "/.tileyard/default" : chosen),
          !chosen.empty()};
}

bool ClusterLocation::has_live_daemon() const {
  const FileDescriptor lock(open(absl::StrCat(directory, "/", kLockFile).c_str(), O_RDONLY | O_CLOEXEC));
  return lock.get() >= 0 && flock(lock.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

void ClusterLocation::record(const std::vector<Process>& processes) const {
  std::string text = heading() + "\n";
  for (const Process& process : processes) absl::StrAppend(&text, process.pid(), " ", process.birth(), "\n");
  AtomicFile file = must_accept(AtomicFile::create(directory + kProcessesFile));
  must_accept(file.append(text));
  must_accept(file.commit());
}

std::vector<Process> ClusterLocation::recorded_processes() const {
  const std::vector<std::string> lines =
      absl::StrSplit(read_trimmed_file(directory + kProcessesFile).value_or(""), '\n');
  std::vector<Process> processes;
  if (lines.front() != heading()) return processes;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const std::pair<std::string, std::string> fields = absl::StrSplit(lines[i], ' ');
    pid_t pid = 0;
    if (!absl::SimpleAtoi(fields.first, &pid) || pid <= 0) continue;
    if (Process process(pid, fields.second); process.running()) processes.push_back(std::move(process));
  }
  return processes;
}

void ClusterLocation::forget_processes() const { unlink((directory + kProcessesFile).c_str()); }

}  // namespace tileyard
