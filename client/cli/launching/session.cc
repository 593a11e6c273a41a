#include "client/cli/launching/session.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <random>

#include "client/cli/processes/slurm_job.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/terminal/interruption.h"

namespace tileyard {
namespace {

// So long may a killed command's arrays and jobs stay, and so long may a command be suspended.
constexpr std::chrono::seconds kLeaseTime{30};

Failure with_remedy(Failure failure, std::string remedy) {
  if (failure.reason == "cluster_lost") failure.remedy = std::move(remedy);
  return failure;
}

// Work that was meant for a Slurm job must not land on the login node, whether its cluster has ended or only
// does not answer: locks may be local to each node, so the directory cannot show that a daemon is dead.
void refuse_in_place_of_slurm(const ClusterLocation& location, const LaunchOptions& options) {
  if (!location.has(kSlurmJobFile) || location.has(kDismissedFile) || options.launcher == "local") return;
  if (!current_slurm_job().empty() && !location.has(kAddressFile)) return;
  const std::optional<SlurmJob> job = SlurmJob::of_cluster(location.directory);
  throw no_cluster(
      "the cluster in ", location.directory, location.has(kAddressFile) ? " does not answer" : " has stopped",
      job && !job->over() ? ", though " + job->describe() : "",
      ", and its work does not fall back to this host. Start another with 'tileyard up --slurm'. To "
      "compute here, give --launcher local, or be done with that cluster by 'tileyard down'");
}

}  // namespace

Session::Session(Client client, std::string directory, v1::Cluster cluster)
    : client_(std::move(client)), directory_(std::move(directory)), cluster_(std::move(cluster)) {}

std::optional<Session> Session::find(const Arguments& arguments) {
  const ClusterLocation location = ClusterLocation::of(arguments);
  const absl::StatusOr<ClusterAccess> access = read_cluster_access(location.directory);
  blame_slurm_for_loss_of(location.directory);
  if (!access.ok()) {
    if (!location.named && !absl::IsUnauthenticated(access.status())) return std::nullopt;
    if (!absl::IsNotFound(access.status())) throw no_cluster(access.status().message());
    throw with_remedy(no_cluster(access.status().message()), "Start one with 'tileyard up'.");
  }
  defer_interruptions();
  const Client client(*access, Client::kDefaultPatience, location.directory);
  absl::StatusOr<v1::Cluster> cluster = client.until(interruption()).get_cluster();
  if (cluster.ok()) return Session(client, location.directory, *std::move(cluster));
  const bool live = location.has_live_daemon();
  if (!location.named && !live && !absl::IsCancelled(cluster.status())) return std::nullopt;
  throw with_remedy(
      Failure::from(cluster.status()),
      live ? "'tileyard down' stops it."
           : absl::StrCat("Start a new cluster in ", location.directory, " with 'tileyard up'."));
}

Session Session::connect(const Arguments& arguments) {
  if (std::optional<Session> session = find(arguments)) return *std::move(session);
  const std::string directory = ClusterLocation::of(arguments).directory;
  const absl::StatusOr<ClusterAccess> access = read_cluster_access(directory);
  throw with_remedy(
      no_cluster(access.ok() ? "no cluster is running in " + directory : access.status().message()),
      "Start one with 'tileyard up', or name one with --cluster.");
}

Session Session::connect_ready(const Arguments& arguments) {
  Session session = connect(arguments);
  session.await_ready(arguments);
  return session;
}

Session Session::for_computing(const Arguments& arguments) {
  LaunchOptions options = LaunchOptions::read(arguments);
  if (std::optional<Session> session = find(arguments)) {
    session->await_ready(arguments);
    return *std::move(session);
  }
  refuse_in_place_of_slurm(ClusterLocation::of(arguments), options);
  if (!arguments.has("--data-root"))
    options.daemon_words.insert(options.daemon_words.end(), {"--data-root", "/"});
  blame_slurm_for_loss_of("");
  const std::unique_ptr<AgentStarter> agents = choose_agents(options, Use::one_command);
  note(absl::StrCat("no cluster is running, so this command starts a private cluster of ",
                    counted(agents->count(), "agent"), "."));
  return in(LaunchedCluster::launch({}, LaunchedCluster::Lifetime::temporary, options, *agents));
}

Session Session::in(std::unique_ptr<LaunchedCluster> cluster) {
  Session session(must(Client::open(cluster->directory())), cluster->directory(), cluster->description());
  session.private_cluster_ = std::move(cluster);
  return session;
}

void Session::await_ready(const Arguments& arguments) {
  if (const std::vector<std::string> ignored = LaunchOptions::given(arguments); !ignored.empty()) {
    warn(absl::StrCat("the cluster in ", directory_, " is already running, so ", absl::StrJoin(ignored, ", "),
                      ignored.size() == 1 ? " is" : " are", " ignored"));
  }
  while (cluster_.state() == v1::Cluster::STARTING || cluster_.state() == v1::Cluster::RECOVERING)
    cluster_ = must(client().get_cluster(true));
  if (cluster_.state() != v1::Cluster::READY) {
    throw no_cluster("the cluster in ", directory_, " cannot work: ", cluster_.error().message());
  }
}

Client Session::client() const { return client_.until(interruption()); }

std::int64_t Session::capacity() const {
  std::int64_t bytes = 0;
  for (const v1::Agent& agent : cluster_.agents()) bytes += agent.memory() + agent.disk();
  return bytes;
}

std::string Session::lease() {
  if (private_cluster_) return "";
  if (!lease_) lease_ = must(Lease::create(client_, kLeaseTime));
  return lease_->id();
}

std::string Session::temporary_name() {
  std::random_device random;
  return absl::StrFormat("%s%08x%08x", kTemporaryPrefix, random(), random());
}

}  // namespace tileyard
