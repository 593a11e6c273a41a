#include "client/cli/launching/launcher.h"

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "client/cli/directory/kept_plugins.h"
#include "client/cli/directory/launch_record.h"
#include "client/cli/launching/daemon_keeper.h"
#include "client/cli/processes/slurm_job.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/terminal/interruption.h"
#include "client/cpp/supervision.h"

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
  const std::string why =
      absl::StrReplaceAll(process.last_words(), {{"tileyard-daemon: ", ""}, {"tileyard-agent: ", ""}});
  return no_cluster(who, " could not start: ", why);
}

void check_complaints(const AgentStarter& agents, std::string_view verdict) {
  if (const std::string why = agents.complaint(verdict); !why.empty())
    throw no_cluster("an agent could not start ", absl::StrReplaceAll(why, {{"tileyard-agent: ", ""}}));
}

// Other nodes do not see this one's /tmp.
ClusterLocation make_temporary_directory(Reach reach) {
  if (reach == Reach::allocation) return ClusterLocation::make_for_run();
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  std::string path = fs::absolute(error ? "/tmp" : parent) / "tileyard-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) throw system_failure("cannot create " + path);
  return {path, true};
}

// Some shared file systems keep locks to one host, so a daemon elsewhere is found only by asking.
bool answers(const ClusterLocation& location) {
  const absl::StatusOr<ClusterAccess> access = read_cluster_access(location.directory);
  return access.ok() && Client(*access, kStopGrace).until(interruption()).get_cluster().ok();
}

// Waits for a cluster that is on its way out, or whose launcher is about to restart it or to give it up.
bool becomes_vacant(const ClusterLocation& location, const Descriptor& lock) {
  for (const auto end = std::chrono::steady_clock::now() + 2 * kStopGrace;; pause_for(milliseconds(20))) {
    const bool vacant =
        (flock(lock.number(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && !location.has_live_daemon();
    if (answers(location)) return false;
    if (vacant || std::chrono::steady_clock::now() > end) return vacant;
  }
}

// Returns a lock that keeps a second launcher out, once what an earlier cluster left behind is gone.
Descriptor claim(const ClusterLocation& location) {
  const std::string& directory = location.directory;
  std::error_code error;
  if (fs::create_directories(directory, error)) fs::permissions(directory, fs::perms::owner_all, error);
  if (error) throw bad_input("cannot create the cluster directory ", directory, ": ", error.message());
  Descriptor lock(open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock) throw system_failure("cannot open the cluster directory " + directory);
  if (!becomes_vacant(location, lock)) {
    throw bad_input("a cluster is already running in ", directory,
                    "; stop it with 'tileyard down', or choose another directory with --cluster");
  }
  if (const auto job = SlurmJob::of_cluster(directory); job && job->id != current_slurm_job()) {
    if (job->queued()) {
      throw bad_input("a cluster is due to start in ", directory, ": ", job->describe(),
                      "; withdraw it with 'tileyard down', or choose another directory with --cluster");
    }
    if (!job->over() && location.has(kAddressFile)) {
      throw bad_input("the cluster in ", directory, " does not answer, but ", job->describe(),
                      "; end that with scancel, or choose another directory with --cluster");
    }
  }
  std::vector<Process> orphans = location.recorded_processes();
  end_processes(orphans, {});
  location.forget_processes();
  location.remove(kSupervisorFile);
  location.remove(kAddressFile);
  return lock;
}

}  // namespace

std::unique_ptr<LaunchedCluster> LaunchedCluster::launch(const ClusterLocation& location, Lifetime lifetime,
                                                         const LaunchOptions& options, AgentStarter& agents) {
  defer_interruptions();
  const bool temporary = lifetime == Lifetime::temporary;
  std::unique_ptr<LaunchedCluster> cluster(
      temporary ? new LaunchedCluster(make_temporary_directory(agents.reach()), lifetime, Descriptor())
                : new LaunchedCluster(location, lifetime, claim(location)));
  SlurmJob::note_in(cluster->directory(), agents.reach() == Reach::allocation ? current_slurm_job() : "");
  if (!temporary && options.journalled) {
    location.add_to_known();
    location.remove(kRunFile);
    keep_plugins(location, options.plugins);
  }
  ProcessSpec daemon = cluster->daemon_spec(options, agents);
  cluster->start_daemon(daemon, temporary ? LaunchOptions::Start::fresh : options.start);
  const ClusterAccess access = cluster->await_address();
  agents.start({cluster->directory(), access.address, lifetime != Lifetime::lasting}, cluster->processes_);
  if (!temporary) location.record(cluster->processes_);
  cluster->await_agents(Client(access).until(interruption()), agents);
  for (const std::string& warning : cluster->description_.warnings()) warn(warning);
  remember_options(cluster->location_, options);
  if (temporary) return cluster;

  daemon.words.emplace_back("--restarted");
  cluster->keeper_ = std::make_unique<DaemonKeeper>(
      DaemonKeeper::Plan{location, access.address, options.journalled ? daemon : ProcessSpec(),
                         agents.reach() != Reach::none},
      cluster->processes_);
  return cluster;
}

LaunchedCluster::LaunchedCluster(ClusterLocation location, Lifetime lifetime, Descriptor claim)
    : location_(std::move(location)), lifetime_(lifetime), claim_(std::move(claim)) {}

bool LaunchedCluster::outlasts(milliseconds time) { return keeper_->outlasts(time); }

std::string LaunchedCluster::loss() { return keeper_->loss(); }

void LaunchedCluster::make_room(const ClusterLocation& location) {
  const Descriptor lock = claim(location);
  LaunchRecord::remove(location.directory);
}

LaunchedCluster::~LaunchedCluster() {
  keeper_.reset();
  if (!processes_.empty()) {
    // The daemon goes first, or it would take the end of its agents for a fault.
    std::vector<Process> daemon;
    daemon.push_back(std::move(processes_.front()));
    processes_.erase(processes_.begin());
    daemon.front().signal(SIGTERM);
    end_processes(daemon, kStopGrace);
    // It has not told agents that are frozen or still starting, nor any if it was killed.
    const bool ours = !location_.has_live_daemon();
    if (ours) {
      for (Process& joined : location_.recorded_processes()) processes_.push_back(std::move(joined));
    }
    for (Process& process : processes_) process.signal(SIGTERM);
    end_processes(processes_, kStopGrace);
    if (ours) {
      location_.forget_processes();
      location_.remove(kAddressFile);
    }
  }
  std::error_code ignored;
  if (lifetime_ == Lifetime::temporary) fs::remove_all(directory(), ignored);
}

ProcessSpec LaunchedCluster::daemon_spec(const LaunchOptions& options, const AgentStarter& agents) {
  ProcessSpec spec{.words = {sibling_program("tileyard-daemon"), "--cluster", directory(), "--agents",
                             absl::StrCat(agents.count())}};
  spec.words.insert(spec.words.end(), options.daemon_words.begin(), options.daemon_words.end());
  if (agents.reach() == Reach::allocation && std::ranges::count(options.daemon_words, "--listen") == 0)
    spec.words.insert(spec.words.end(), {"--listen", "0.0.0.0:0"});
  if (lifetime_ == Lifetime::temporary) spec.words.emplace_back("--temporary");
  if (lifetime_ != Lifetime::lasting) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_failure("cannot create a pipe");
    daemon_input_ = Descriptor(ends[0]);
    lifeline_ = Descriptor(ends[1]);
    spec.input = daemon_input_.number();
    spec.words.insert(spec.words.end(), {"--lifeline-fd", "0"});
    spec.orphan_signal = SIGCONT;  // so that even a frozen daemon sees the lifeline close, and tidies up
  }
  return spec;
}

void LaunchedCluster::start_daemon(ProcessSpec spec, LaunchOptions::Start start) {
  if (start == LaunchOptions::Start::resume) spec.words.emplace_back("--resume");
  if (start == LaunchOptions::Start::discard) spec.words.emplace_back("--discard");
  processes_.push_back(Process::start_logged(std::move(spec), location_.path_of(kDaemonErrorsFile)));
}

ClusterAccess LaunchedCluster::await_address() {
  for (std::int64_t polls = 0; polls < kPollsForAddress; ++polls) {
    check_processes(true);
    if (absl::StatusOr<ClusterAccess> access = read_cluster_access(directory()); access.ok()) return *access;
    pause_for(kPoll);
  }
  throw no_cluster("the daemon did not start to listen; see ", directory(), "/", kDaemonLogFile);
}

// The daemon's start-up timeout bounds this, but for the time that it takes to restore a checkpoint.
void LaunchedCluster::await_agents(const Client& client, const AgentStarter& agents) {
  for (milliseconds pause = kPoll;; pause = std::min(pause + milliseconds(1), milliseconds(50))) {
    const absl::StatusOr<v1::Cluster> cluster = client.get_cluster();
    if (cluster.ok() && (cluster->state() == v1::Cluster::READY || agents.reach() == Reach::none)) {
      description_ = *cluster;
      return;
    }
    const bool restoring = cluster.ok() && cluster->state() == v1::Cluster::RECOVERING;
    if (cluster.ok() && cluster->state() != v1::Cluster::STARTING && !restoring) {
      explain(cluster->error(), agents);
    }
    if (!cluster.ok()) pause_for(milliseconds(200));  // a daemon that is leaving says why
    if (!restoring) check_complaints(agents, "");
    check_processes(!restoring);
    must(cluster.status());
    pause_for(pause);
  }
}

void LaunchedCluster::check_processes(bool agents_too) {
  if (!processes_.front().running()) throw failed_start("the daemon", processes_.front());
  for (Process& process : processes_) {
    if (agents_too && !process.running()) throw failed_start("an agent", process);
  }
}

// Of an agent that has left, the daemon may know no more than that. The agent itself says why.
void LaunchedCluster::explain(const v1::Error& verdict, const AgentStarter& agents) {
  if (agents.reach() == Reach::allocation && verdict.cause() == v1::Error::AGENT_VANISHED) {
    for (int polls = 0; polls < 300; ++polls, pause_for(kPoll)) check_complaints(agents, verdict.message());
  }
  for (Process& process : processes_) {
    if (process.pid() != verdict.pid()) continue;
    for (int polls = 0; polls < 300 && process.running(); ++polls) pause_for(kPoll);
    if (!process.running()) throw failed_start("an agent", process);
  }
  throw no_cluster(verdict.pid() != 0 ? "" : "the cluster could not start: ", verdict.message());
}

}  // namespace tileyard
