#include "client/cli/cluster_location.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "client/cli/failure.h"
#include "client/cli/slurm_job.h"
#include "core/cluster_directory.h"
#include "core/formats/atomic_file.h"

namespace tileyard {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kJobPrefix = "job-";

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

bool has(const fs::path& directory, const char* file) {
  std::error_code ignored;
  return fs::exists(directory / file, ignored);
}

fs::file_time_type stop_time(const fs::path& directory) {
  std::error_code missing;  // which gives the earliest time
  return fs::last_write_time(directory / kStoppedFile, missing);
}

// Its files cannot show that a job was cancelled in the queue, or that its node died.
bool job_is_over(const std::string& directory) {
  const auto job = SlurmJob::find(fs::path(directory).filename().string().substr(kJobPrefix.size()));
  if (!job) return !has(directory, kAddressFile);
  if (job->over() && !has(directory, kAddressFile))  // so that Slurm is not asked again
    std::ofstream(fs::path(directory) / kStoppedFile) << job->describe() << "\n";
  return job->over();
}

}  // namespace

std::string ClusterLocation::home() { return fs::absolute(home_directory() + "/.tileyard"); }

ClusterLocation ClusterLocation::of_job(const std::string& slurm_job) {
  return {absl::StrCat(home(), "/", kJobPrefix, slurm_job)};
}

ClusterLocation ClusterLocation::for_new(const Arguments& arguments) {
  const std::string chosen = arguments.text("--cluster", variable("TILEYARD_CLUSTER"));
  if (!chosen.empty()) return {fs::absolute(chosen), true};
  const std::string job = current_slurm_job();
  return job.empty() ? ClusterLocation{home() + "/default"} : of_job(job);
}

ClusterLocation ClusterLocation::of(const Arguments& arguments) {
  ClusterLocation usual = for_new(arguments);
  if (usual.named || !current_slurm_job().empty() || usual.has_live_daemon()) return usual;
  std::vector<std::string> jobs;
  std::string stopped_last = usual.directory;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(home(), missing)) {
    const fs::path& directory = entry.path();
    if (!directory.filename().string().starts_with(kJobPrefix)) continue;
    if (!has(directory, kStoppedFile)) jobs.push_back(directory);
    if (stop_time(directory) > stop_time(stopped_last)) stopped_last = directory;
  }
  if (jobs.size() != 1 || !has(jobs.front(), kAddressFile)) std::erase_if(jobs, job_is_over);
  if (jobs.empty()) return has(usual.directory, kAddressFile) ? usual : ClusterLocation{stopped_last};
  if (jobs.size() == 1) return {jobs.front(), !has(jobs.front(), kAddressFile)};
  std::ranges::sort(jobs);
  throw bad_input("you have clusters in several Slurm jobs; choose one with --cluster: ",
                  absl::StrJoin(jobs, ", "));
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
