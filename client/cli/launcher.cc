#include "client/cli/launcher.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "client/cli/failure.h"
#include "client/cli/interruption.h"
#include "client/cli/launch_record.h"
#include "client/cli/slurm_job.h"

namespace tileyard {
namespace {

namespace fs = std::filesystem;
using std::chrono::milliseconds;
using Reach = AgentStarter::Reach;

constexpr milliseconds kPoll{3};
// In polls, so that a pause of this process does not count.
constexpr std::int64_t kPollsForAddress = std::chrono::seconds(60) / kPoll;

Failure system_failure(const std::string& what) {
  return bad_input(what, ": ", std::generic_category().message(errno));
}

Failure failed_start(const char* who, const Process& process) {
  return no_cluster(
      who, " could not start: ",
      absl::StrReplaceAll(process.last_words(), {{"tileyard-daemon: ", ""}, {"tileyard-agent: ", ""}}));
}

void check_complaints(const AgentStarter& agents, std::string_view verdict) {
  if (const std::string why = agents.complaint(verdict); !why.empty())
    throw no_cluster("an agent could not start ", absl::StrReplaceAll(why, {{"tileyard-agent: ", ""}}));
}

// Other nodes do not see this one's /tmp.
ClusterLocation make_temporary_directory(Reach reach) {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  std::string path = fs::absolute(error ? "/tmp" : parent) / "tileyard-XXXXXX";
  if (reach == Reach::allocation) {
    fs::create_directories(ClusterLocation::home(), error);
    path = ClusterLocation::home() + "/run-XXXXXX";
  }
  if (mkdtemp(path.data()) == nullptr) throw system_failure("cannot create " + path);
  return {path, true};
}

// Some shared file systems keep locks to one host, so a daemon elsewhere is found only by asking.
bool answers(const ClusterLocation& location) {
  const absl::StatusOr<Client> client = Client::open(location.directory, kStopGrace);
  return client.ok() && client->until(interruption()).get_cluster().ok();
}

// Returns a lock that keeps a second launcher out, once what an earlier cluster left behind is gone.
FileDescriptor claim(const ClusterLocation& location) {
  const std::string& directory = location.directory;
  std::error_code error;
  if (fs::create_directories(directory, error)) fs::permissions(directory, fs::perms::owner_all, error);
  if (error) throw bad_input("cannot create the cluster directory ", directory, ": ", error.message());
  FileDescriptor lock(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (lock.get() < 0) throw system_failure("cannot open the cluster directory " + directory);
  if ((flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) || location.has_live_daemon() ||
      answers(location)) {
    throw bad_input("a cluster is already running in ", directory,
                    "; stop it with 'tileyard down', or choose another directory with --cluster");
  }
  if (const auto job = SlurmJob::of_cluster(directory);
      job && job->queued() && job->id != current_slurm_job()) {
    throw bad_input("a cluster is due to start in ", directory, ": ", job->describe(),
                    "; withdraw it with 'tileyard down', or choose another directory with --cluster");
  }
  std::vector<Process> orphans = location.recorded_processes();
  end_processes(orphans, {});
  fs::remove(fs::path(directory) / kAddressFile, error);
  return lock;
}

}  // namespace

std::unique_ptr<LaunchedCluster> LaunchedCluster::launch(const ClusterLocation& location, Lifetime lifetime,
                                                         const LaunchOptions& options, AgentStarter& agents) {
  defer_interruptions();
  const bool temporary = lifetime == Lifetime::temporary;
  const FileDescriptor lock = temporary ? FileDescriptor() : claim(location);
  std::unique_ptr<LaunchedCluster> cluster(
      new LaunchedCluster(temporary ? make_temporary_directory(agents.reach()) : location, lifetime));
  SlurmJob::note_in(cluster->directory(), agents.reach() == Reach::allocation ? current_slurm_job() : "");
  cluster->start_daemon(options, agents);
  const ClusterAccess access = cluster->await_address();
  agents.start({cluster->directory(), access.address, lifetime != Lifetime::lasting}, cluster->processes_);
  if (!temporary) location.record(cluster->processes_);
  cluster->await_agents(Client(access).until(interruption()), agents);
  for (const std::string& warning : cluster->description_.warnings()) warn(warning);
  return cluster;
}

void LaunchedCluster::make_room(const ClusterLocation& location) {
  const FileDescriptor lock = claim(location);
  LaunchRecord::remove(location.directory);
}

LaunchedCluster::~LaunchedCluster() {
  if (!processes_.empty()) {
    // Agents that have not joined would not hear of it from the daemon.
    const std::size_t told = description_.state() == v1::Cluster::READY ? 1 : processes_.size();
    for (std::size_t i = 0; i < told; ++i) processes_[i].signal(SIGTERM);
    end_processes(processes_, kStopGrace);
    if (!location_.has_live_daemon()) location_.forget_processes();
  }
  std::error_code ignored;
  if (lifetime_ == Lifetime::temporary) fs::remove_all(directory(), ignored);
}

void LaunchedCluster::start_daemon(const LaunchOptions& options, const AgentStarter& agents) {
  ProcessSpec spec{.words = {sibling_program("tileyard-daemon"), "--cluster", directory(), "--agents",
                             absl::StrCat(agents.count())}};
  spec.words.insert(spec.words.end(), options.daemon_words.begin(), options.daemon_words.end());
  if (agents.reach() == Reach::allocation && std::ranges::count(options.daemon_words, "--listen") == 0)
    spec.words.insert(spec.words.end(), {"--listen", "0.0.0.0:0"});
  if (lifetime_ == Lifetime::temporary) spec.words.emplace_back("--temporary");
  FileDescriptor daemon_end;
  if (lifetime_ != Lifetime::lasting) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_failure("cannot create a pipe");
    daemon_end = FileDescriptor(ends[0]);
    lifeline_ = FileDescriptor(ends[1]);
    spec.input = daemon_end.get();
    spec.words.insert(spec.words.end(), {"--lifeline-fd", "0"});
    spec.orphan_signal = SIGCONT;  // so that even a frozen daemon sees the lifeline close, and tidies up
  }
  processes_.push_back(Process::start_logged(spec, directory() + "/daemon.stderr"));
}

ClusterAccess LaunchedCluster::await_address() {
  for (std::int64_t polls = 0; polls < kPollsForAddress; ++polls) {
    check_processes();
    if (absl::StatusOr<ClusterAccess> access = read_cluster_access(directory()); access.ok()) return *access;
    pause_for(kPoll);
  }
  throw no_cluster("the daemon did not start to listen; see ", directory(), "/", kDaemonLogFile);
}

// The daemon's start-up timeout bounds this.
void LaunchedCluster::await_agents(const Client& client, const AgentStarter& agents) {
  for (milliseconds pause = kPoll;; pause = std::min(pause + milliseconds(1), milliseconds(50))) {
    const absl::StatusOr<v1::Cluster> cluster = client.get_cluster();
    if (cluster.ok() && (cluster->state() == v1::Cluster::READY || agents.reach() == Reach::none)) {
      description_ = *cluster;
      return;
    }
    if (cluster.ok() && cluster->state() != v1::Cluster::STARTING) {
      explain(cluster->error().message(), agents);
    }
    if (!cluster.ok()) pause_for(milliseconds(200));  // a daemon that is leaving says why
    check_complaints(agents, "");
    check_processes();
    must(cluster.status());
    pause_for(pause);
  }
}

void LaunchedCluster::check_processes() {
  for (Process& process : processes_) {
    if (process.running()) continue;
    throw failed_start(&process == &daemon() ? "the daemon" : "an agent", process);
  }
}

// Of an agent that has left, the daemon may know no more than that. The agent itself says why.
void LaunchedCluster::explain(const std::string& verdict, const AgentStarter& agents) {
  if (agents.reach() == Reach::allocation && absl::StrContains(verdict, "connection closed")) {
    for (int polls = 0; polls < 300; ++polls, pause_for(kPoll)) check_complaints(agents, verdict);
  }
  for (Process& process : processes_) {
    if (!absl::StrContains(verdict, absl::StrCat("(pid ", process.pid(), ")"))) continue;
    for (int polls = 0; polls < 300 && process.running(); ++polls) pause_for(kPoll);
    if (!process.running()) throw failed_start("an agent", process);
  }
  throw no_cluster(absl::StrContains(verdict, "could not start") ? "" : "the cluster could not start: ",
                   verdict);
}

}  // namespace tileyard
