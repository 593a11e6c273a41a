#include "client/cli/launching/supervisor.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/strip.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "client/cli/directory/launch_record.h"
#include "client/cli/processes/slurm_job.h"
#include "client/cli/terminal/interruption.h"

namespace tileyard {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

// An allocation may have taken hours to get, and a crash in a plugin takes minutes to mend.
constexpr std::chrono::minutes kWaitForRestart{10};
constexpr std::chrono::seconds kSlurmInterval{5};
// Set for a supervisor that only restarts the daemon.
constexpr const char* kDetachedVariable = "_TILEYARD_DETACHED";

struct Ending {
  Exit exit = Exit::done;
  // Better than the daemon's own account, if not empty.
  std::string reason;
};

std::string stopped_file(const std::string& directory) { return absl::StrCat(directory, "/", kStoppedFile); }

std::string end_of_allocation(const std::string& directory) {
  const std::optional<SlurmJob> job = SlurmJob::of_cluster(directory);
  return job && job->over() ? job->describe() : "";
}

Ending watch(LaunchedCluster& cluster, bool in_allocation) try {
  const Client client = must(Client::open(cluster.directory())).until(interruption());
  std::string loss;
  Clock::time_point last_chance;
  Clock::time_point next_question;
  while (cluster.outlasts(milliseconds(500))) {
    const absl::StatusOr<v1::Cluster> now = client.get_cluster();
    if (!now.ok()) continue;
    if (now->state() == v1::Cluster::READY) {
      loss.clear();
      continue;
    }
    if (now->state() == v1::Cluster::FAILED && loss.empty()) {
      loss = now->error().message();
      note("the cluster was lost: " + loss);
      last_chance = in_allocation ? Clock::now() + kWaitForRestart : Clock::now();
    }
    if (!loss.empty() && Clock::now() >= last_chance) return {Exit::no_cluster, loss};
    if (!in_allocation || now->state() == v1::Cluster::STOPPING || Clock::now() < next_question) continue;
    next_question = Clock::now() + kSlurmInterval;
    if (std::string why = end_of_allocation(cluster.directory()); !why.empty())
      return {Exit::no_cluster, why};
  }
  if (cluster.loss().empty()) return {loss.empty() ? Exit::done : Exit::no_cluster};
  note("the cluster was lost: " + cluster.loss());
  return {Exit::no_cluster};
} catch (const Failure&) {  // interrupted, which is how a service is stopped
  return {Exit::done, end_of_allocation(cluster.directory())};
}

// The record stays, for `restart` and `down`.
Exit stay_detached(const ClusterLocation& location, const LaunchOptions& options, LaunchedCluster& cluster) {
  std::vector<Process> self;
  self.push_back(Process::self());
  location.record(self, "supervisor");
  LaunchRecord::write(location.directory, options, false);
  while (cluster.outlasts(std::chrono::hours(1))) continue;
  if (cluster.loss().empty()) return Exit::done;
  throw no_cluster(cluster.loss());
}

}  // namespace

Exit supervise(const ClusterLocation& location, const LaunchOptions& options,
               const std::function<void(const v1::Cluster&)>& ready) {
  const std::string stopped = stopped_file(location.directory);
  std::unique_ptr<AgentStarter> agents;
  const bool detached = std::getenv(kDetachedVariable) != nullptr;
  const auto launch = [&](const LaunchOptions& chosen) {
    using enum LaunchedCluster::Lifetime;
    agents = choose_agents(chosen, Use::service);
    try {
      return LaunchedCluster::launch(location, detached ? lasting : tied, chosen, *agents);
    } catch (const Failure& failure) {
      if (failure.exit == Exit::no_cluster) std::ofstream(stopped) << failure.what() << "\n";
      throw;
    }
  };
  std::unique_ptr<LaunchedCluster> cluster = launch(options);
  if (detached) return stay_detached(location, options, *cluster);
  LaunchRecord::write(location.directory, options, true);
  const absl::Cleanup forget = [&] { LaunchRecord::remove(location.directory); };
  ready(cluster->description());
  while (true) {
    const Ending ending = watch(*cluster, agents->reach() == AgentStarter::Reach::allocation);
    cluster.reset();
    if (!ending.reason.empty()) std::ofstream(stopped) << ending.reason << "\n";
    if (!ending.reason.empty() || !location.has(kRestartFile)) return ending.exit;
    note("restarting the cluster.");
    cluster = launch(LaunchRecord{.words = options.words}.options());
  }
}

std::vector<std::string> supervisor_words(const std::string& directory, const LaunchOptions& options) {
  std::vector<std::string> words = {sibling_program("tileyard"), "up", "--foreground"};
  if (!directory.empty()) words.push_back("--cluster=" + directory);
  if (options.start == LaunchOptions::Start::resume) words.push_back("--resume=" + directory);
  if (options.start == LaunchOptions::Start::automatic) words.emplace_back("--auto-resume");
  if (options.start == LaunchOptions::Start::discard) words.emplace_back("--discard");
  words.insert(words.end(), options.words.begin(), options.words.end());
  return words;
}

v1::Cluster launch_supervised(const ClusterLocation& location, const LaunchOptions& options) {
  defer_interruptions();
  LaunchedCluster::make_room(location);
  ProcessSpec spec{.words = supervisor_words(location.directory, options)};
  if (!uses_slurm(options, Use::service)) spec.environment = {absl::StrCat(kDetachedVariable, "=1")};
  Process supervisor = Process::start_logged(spec, location.path_of("supervisor.log"));
  absl::Cleanup abandon = [&] {
    supervisor.signal(SIGTERM);
    supervisor.wait();
  };
  for (; supervisor.running(); pause_for(milliseconds(10))) {
    if (!LaunchRecord::read(location.directory)) continue;
    std::move(abandon).Cancel();
    return must(must(Client::open(location.directory)).get_cluster());
  }
  const std::string words = supervisor.last_words();
  const std::string_view why = absl::StripPrefix(words, "tileyard: ");
  throw supervisor.wait() == static_cast<int>(Exit::bad_input) ? bad_input(why) : no_cluster(why);
}

v1::Cluster restart_supervised(const Session& session, const LaunchOptions& options, Stop stop) {
  // Only the time with no daemon counts, since a daemon has its own start-up timeout.
  constexpr std::chrono::minutes kPatience{2};
  const std::string& directory = session.directory();
  v1::StopClusterRequest request = stop_request("'tileyard restart' was run", stop);
  request.set_restart(true);
  must(ask_to_stop(session.client(), request));
  for (auto end = Clock::now() + kPatience; Clock::now() < end && LaunchRecord::read(directory);) {
    pause_for(milliseconds(20));
    const std::optional<v1::Cluster> cluster = look_at(directory);
    if (!cluster || cluster->has_error() || cluster->pid() == session.cluster().pid()) continue;
    if (cluster->state() == v1::Cluster::READY || options.launcher == "none") return *cluster;
    end = Clock::now() + kPatience;
  }
  throw no_cluster("the cluster did not start again: ",
                   read_trimmed_file(stopped_file(directory)).value_or("see the logs in " + directory));
}

void await_supervisor(const std::string& directory) {
  for (const auto end = Clock::now() + 2 * kStopGrace; Clock::now() < end; pause_for(milliseconds(10))) {
    const std::optional<LaunchRecord> record = LaunchRecord::read(directory);
    if (!record || !record->supervised) return;
  }
}

std::optional<v1::Cluster> look_at(const std::string& directory) {
  // NFS remembers that a file was not there, until its directory is opened.
  std::error_code ignored;
  const std::filesystem::directory_iterator refresh(directory, ignored);
  const absl::StatusOr<ClusterAccess> access = read_cluster_access(directory);
  if (!access.ok()) return std::nullopt;
  absl::StatusOr<v1::Cluster> cluster = Client(*access, kStopGrace).until(interruption()).get_cluster();
  return cluster.ok() ? std::optional(*std::move(cluster)) : std::nullopt;
}

}  // namespace tileyard
