#include "client/cli/directory/cluster_location.h"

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

#include "client/cli/processes/slurm_job.h"
#include "client/cli/terminal/failure.h"
#include "client/cpp/supervision.h"
#include "core/cluster_directory.h"
#include "core/formats/output/atomic_file.h"
#include "core/sha256.h"

namespace tileyard {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kJobPrefix = "job-";
// In the home of clusters: a symbolic link to each directory elsewhere.
constexpr const char* kNamedFolder = "named";

// Its first line is the heading, and each other line is a process id and its start time. Each further group
// has a file with a longer name.
constexpr const char* kProcessesFile = "processes";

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

bool holds(const fs::path& directory, const char* file) {
  std::error_code ignored;
  return fs::exists(directory / file, ignored);
}

std::string file_of_group(const std::string& group) {
  return absl::StrCat(kProcessesFile, group.empty() ? "" : "-", group);
}

std::vector<fs::path> process_files(const std::string& directory) {
  std::vector<fs::path> files;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, missing)) {
    const std::string name = entry.path().filename();
    if (name == kProcessesFile || name.starts_with(absl::StrCat(kProcessesFile, "-")))
      files.push_back(entry.path());
  }
  return files;
}

fs::file_time_type stop_time(const fs::path& directory) {
  std::error_code missing;  // which gives the earliest time
  return fs::last_write_time(directory / kStoppedFile, missing);
}

// Its files cannot show that a job was cancelled in the queue, or that its node died.
bool job_is_over(const std::string& directory) {
  const auto job = SlurmJob::find(fs::path(directory).filename().string().substr(kJobPrefix.size()));
  if (!job) return !holds(directory, kAddressFile);
  if (job->over() && !holds(directory, kAddressFile))  // so that Slurm is not asked again
    std::ofstream(fs::path(directory) / kStoppedFile) << job->describe() << "\n";
  return job->over();
}

}  // namespace

std::string ClusterLocation::home() { return fs::absolute(home_directory() + "/.tileyard"); }

ClusterLocation ClusterLocation::make_for_run() {
  std::error_code ignored;
  fs::create_directories(home(), ignored);
  std::string path = home() + "/run-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) {
    throw bad_input("cannot create ", path, ": ", std::generic_category().message(errno),
                    "; name a directory with --cluster");
  }
  return {path};
}

std::vector<ClusterLocation> ClusterLocation::known() {
  std::vector<ClusterLocation> all;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(home(), ignored)) {
    if (holds(entry.path(), kLockFile)) all.push_back({entry.path()});
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(fs::path(home()) / kNamedFolder, ignored)) {
    // One that is not there may be on a file system that this host lacks.
    if (holds(entry.path(), kLockFile)) all.push_back({fs::read_symlink(entry.path(), ignored), true});
  }
  std::ranges::sort(all, {}, &ClusterLocation::directory);
  return all;
}

void ClusterLocation::add_to_known() const {
  std::error_code ignored;  // a service may have no home
  const fs::path real = fs::canonical(directory, ignored);
  if (fs::equivalent(real.parent_path(), home(), ignored)) return;
  const fs::path folder = fs::path(home()) / kNamedFolder;
  fs::create_directories(folder, ignored);
  fs::create_directory_symlink(real, folder / sha256_of(real), ignored);
}

ClusterLocation ClusterLocation::of_job(const std::string& slurm_job) {
  return {absl::StrCat(home(), "/", kJobPrefix, slurm_job)};
}

ClusterLocation ClusterLocation::for_new(const Arguments& arguments) {
  std::error_code ignored;
  if (arguments.has("--resume") && arguments.has("--cluster") &&
      !fs::equivalent(arguments.text("--resume"), arguments.text("--cluster"), ignored)) {
    throw bad_input("a cluster resumes in the directory that --resume names, so leave out --cluster");
  }
  const std::string chosen =
      arguments.text("--resume", arguments.text("--cluster", variable("TILEYARD_CLUSTER")));
  if (!chosen.empty()) return {fs::absolute(chosen), true};
  const std::string job = current_slurm_job();
  return job.empty() ? ClusterLocation{home() + "/default"} : of_job(job);
}

ClusterLocation ClusterLocation::of(const Arguments& arguments) {
  ClusterLocation usual = for_new(arguments);
  if (usual.named || !current_slurm_job().empty() || usual.has_live_daemon() ||
      supervision_of(usual.directory) == Supervision::local) {
    return usual;
  }
  std::vector<std::string> jobs;
  std::string stopped_last = usual.directory;
  std::error_code missing;
  for (const fs::directory_entry& entry : fs::directory_iterator(home(), missing)) {
    const fs::path& directory = entry.path();
    if (!directory.filename().string().starts_with(kJobPrefix)) continue;
    if (!holds(directory, kStoppedFile)) jobs.push_back(directory);
    if (stop_time(directory) > stop_time(stopped_last)) stopped_last = directory;
  }
  if (jobs.size() != 1 || !holds(jobs.front(), kAddressFile)) std::erase_if(jobs, job_is_over);
  if (jobs.empty()) return holds(usual.directory, kAddressFile) ? usual : ClusterLocation{stopped_last};
  if (jobs.size() == 1) return {jobs.front(), !holds(jobs.front(), kAddressFile)};
  std::ranges::sort(jobs);
  throw bad_input("you have clusters in several Slurm jobs; choose one with --cluster: ",
                  absl::StrJoin(jobs, ", "));
}

bool ClusterLocation::has(const char* file) const { return holds(directory, file); }

void ClusterLocation::remove(const char* file) const { unlink(path_of(file).c_str()); }

bool ClusterLocation::has_live_daemon() const {
  const Descriptor lock(open(absl::StrCat(directory, "/", kLockFile).c_str(), O_RDONLY | O_CLOEXEC));
  return lock && flock(lock.number(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

void ClusterLocation::record(const std::vector<Process>& processes, const std::string& group) const {
  std::string text = heading() + "\n";
  for (const Process& process : processes) absl::StrAppend(&text, process.pid(), " ", process.birth(), "\n");
  AtomicFile file = must_accept(AtomicFile::create(path_of(file_of_group(group).c_str())));
  must_accept(file.append(text));
  must_accept(file.commit());
}

std::vector<Process> ClusterLocation::recorded_processes() const {
  std::vector<Process> processes;
  for (const fs::path& file : process_files(directory)) {
    const std::vector<std::string> lines = absl::StrSplit(read_trimmed_file(file).value_or(""), '\n');
    if (lines.front() != heading()) continue;
    for (std::size_t i = 1; i < lines.size(); ++i) {
      const std::pair<std::string, std::string> fields = absl::StrSplit(lines[i], ' ');
      pid_t pid = 0;
      if (!absl::SimpleAtoi(fields.first, &pid) || pid <= 0 || pid == getpid()) continue;
      if (Process process(pid, fields.second); process.running()) processes.push_back(std::move(process));
    }
  }
  return processes;
}

bool ClusterLocation::was_started_here() const {
  return read_trimmed_file(path_of(kProcessesFile)).value_or("").starts_with(heading() + "\n");
}

void ClusterLocation::forget_processes(const std::string& group) const {
  if (!group.empty()) return remove(file_of_group(group).c_str());
  for (const fs::path& file : process_files(directory)) unlink(file.c_str());
}

}  // namespace tileyard
