// up, status, down, restart and run.
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <csignal>
#include <filesystem>

#include "client/cli/command.h"
#include "client/cli/failure.h"
#include "client/cli/interruption.h"
#include "client/cli/launch_record.h"
#include "client/cli/session.h"
#include "client/cli/slurm_submission.h"
#include "client/cli/supervisor.h"
#include "client/cli/survey.h"
#include "core/byte_count.h"

namespace tileyard {
namespace {

using Lifetime = LaunchedCluster::Lifetime;

std::string state_of(const v1::Agent& agent) {
  return absl::AsciiStrToLower(v1::Agent::State_Name(agent.state()));
}

Json agent_json(const v1::Agent& agent) {
  return JsonObject{{"id", agent.id()},
                    {"host", agent.host()},
                    {"pid", agent.pid()},
                    {"state", state_of(agent)},
                    {"cores", agent.cores()},
                    {"provider", agent.provider()},
                    {"interface", agent.interface()},
                    {"memory", agent.memory()},
                    {"memory_used", agent.memory_used()},
                    {"tasks", agent.tasks()},
                    {"busy_seconds", agent.busy_seconds()},
                    {"fabric_bytes", agent.fabric_bytes()},
                    {"blas", agent.blas()},
                    {"shared_memory_peers", agent.shared_memory_peers()}};
}

Report describe(const v1::Cluster& cluster, const std::string& directory) {
  const std::string state = absl::AsciiStrToLower(v1::Cluster::State_Name(cluster.state()));
  std::vector<std::vector<std::string>> rows = {
      {"AGENT", "HOST", "PID", "STATE", "CORES", "MEMORY", "PROVIDER"}};
  for (const v1::Agent& agent : cluster.agents()) {
    rows.push_back({absl::StrCat(agent.id()), agent.host(), absl::StrCat(agent.pid()), state_of(agent),
                    absl::StrCat(agent.cores()),
                    absl::StrCat(format_bytes(static_cast<double>(agent.memory_used())), " of ",
                                 format_bytes(static_cast<double>(agent.memory()))),
                    agent.provider() + (agent.shared_memory_peers() > 0 ? " and shared memory" : "")});
  }
  Report report{
      {{"cluster", directory},
       {"id", cluster.id()},
       {"state", state},
       {"daemon",
        JsonObject{{"pid", cluster.pid()}, {"address", cluster.address()}, {"version", cluster.version()}}},
       {"agents", Json::list(cluster.agents(), agent_json)},
       {"expected_agents", cluster.expected_agents()},
       {"data_roots", Json::list(cluster.data_roots())},
       {"warnings", Json::list(cluster.warnings())}},
      absl::StrCat("The cluster in ", directory, " is ", state, ": daemon ", cluster.pid(), " at ",
                   cluster.address(), ", ", counted(cluster.expected_agents(), "agent"), ".\n",
                   format_table(rows))};
  for (const std::string& root : cluster.data_roots())
    absl::StrAppend(&report.text, "Data root: ", root, "\n");
  return report;
}

// A cluster that is still starting waits for agents that the user starts.
Report describe_new(const v1::Cluster& cluster, const std::string& directory, const LaunchOptions& options) {
  Report report = describe(cluster, directory);
  if (cluster.state() == v1::Cluster::STARTING) {
    absl::StrAppend(&report.text, "Start each agent with: ", sibling_program("tileyard-agent"), " --cluster ",
                    directory, options.agent_words.empty() ? "" : " ",
                    absl::StrJoin(options.agent_words, " "), "\n");
  }
  return report;
}

// For one that another process launched, whose warnings went to its log.
Report describe_remote(const v1::Cluster& cluster, const std::string& directory,
                       const LaunchOptions& options) {
  for (const std::string& warning : cluster.warnings()) warn(warning);
  return describe_new(cluster, directory, options);
}

Report launch_detached(const ClusterLocation& location, const LaunchOptions& options) {
  const auto cluster =
      LaunchedCluster::launch(location, Lifetime::lasting, options, *choose_agents(options, Use::service));
  LaunchRecord::write(location.directory, options, false);
  cluster->detach();
  return describe_new(cluster->description(), location.directory, options);
}

Report submit_to_slurm(const Arguments& arguments, const LaunchOptions& options) {
  const auto submission =
      SlurmSubmission::submit(ClusterLocation::for_new(arguments), options, arguments.all("--"));
  Report report{{{"cluster", submission.directory}, {"state", "queued"}},
                absl::StrCat(submission.job.describe(), ". Its cluster is in ", submission.directory, ".\n")};
  if (!arguments.has("--detach"))
    report = describe_remote(submission.await_cluster(), submission.directory, options);
  report.json.set("slurm_job", submission.job.id);
  return report;
}

Report up(const Arguments& arguments) {
  const LaunchOptions options = LaunchOptions::read(arguments);
  const bool foreground = arguments.has("--foreground");
  if (arguments.has("--slurm")) {
    if (foreground) throw bad_input("--slurm does not go with --foreground");
    return submit_to_slurm(arguments, options);
  }
  if (arguments.has("--") || arguments.has("--detach"))
    throw bad_input("--detach, and options for sbatch after --, go with --slurm");
  const ClusterLocation location = ClusterLocation::for_new(arguments);
  if (foreground) {
    const Exit exit = supervise(location, options, [&](const v1::Cluster& cluster) {
      print(describe_new(cluster, location.directory, options), arguments.has("--json"));
    });
    return {.exit = static_cast<int>(exit), .printed = true};
  }
  if (!uses_slurm(options, Use::service)) return launch_detached(location, options);
  return describe_remote(launch_supervised(location, options), location.directory, options);
}

Report status(const Arguments& arguments) {
  const Session session = Session::connect(arguments);
  Report report = describe(session.cluster(), session.directory());
  for (const std::string& warning : session.cluster().warnings()) warn(warning);
  if (session.cluster().has_error()) {
    const Failure failure = no_cluster(session.cluster().error().message());
    note(failure.sentence());
    report.json.set("error", failure.to_json());
    report.exit = static_cast<int>(failure.exit);
  }
  return report;
}

void stop(const ClusterLocation& location) {
  std::vector<Process> processes = location.recorded_processes();
  for (Process& process : processes) process.signal(SIGCONT);
  const absl::StatusOr<Client> client =
      Client::open(location.directory, processes.empty() ? Client::kDefaultPatience : kStopGrace);
  const absl::Status asked =
      client.ok() ? client->until(interruption()).stop_cluster("'tileyard down' was run") : client.status();
  if (!asked.ok()) {
    if (processes.empty() || absl::IsUnauthenticated(asked) || absl::IsPermissionDenied(asked)) {
      throw no_cluster(asked.message());
    }
    for (Process& process : processes) process.signal(SIGTERM);
  }
  end_processes(processes, kStopGrace);
  // A daemon that was started by hand, or elsewhere, is not among them.
  for (int polls = 0; polls < 1000 && location.has_live_daemon(); ++polls)
    pause_for(std::chrono::milliseconds(10));
  if (location.has_live_daemon()) throw no_cluster("the daemon in ", location.directory, " has not stopped");
  if (!processes.empty()) {
    location.forget_processes();
    std::error_code ignored;
    std::filesystem::remove(std::filesystem::path(location.directory) / kAddressFile, ignored);
  }
}

Report down(const Arguments& arguments) {
  const ClusterLocation location = ClusterLocation::of(arguments);
  const std::optional<SlurmJob> job = SlurmJob::of_cluster(location.directory);
  if (job && job->queued()) {
    job->cancel();
  } else {
    blame_slurm_for_loss_of(location.directory);
    stop(location);
    await_supervisor(location.directory);
    LaunchRecord::remove(location.directory);
  }
  return {{{"cluster", location.directory}, {"state", "stopped"}},
          absl::StrCat("The cluster in ", location.directory, " has stopped.\n")};
}

Report restart(const Arguments& arguments) {
  const ClusterLocation location = ClusterLocation::of(arguments);
  const std::optional<LaunchRecord> record = LaunchRecord::read(location.directory);
  if (!record) {
    Session::connect(arguments);
    throw bad_input("the cluster in ", location.directory,
                    " was not started by 'tileyard up', so it cannot restart");
  }
  LaunchOptions options = record->options();
  if (!options.plugins.empty()) local_functions(options.plugins);  // throws if one does not load
  if (record->supervised)
    return describe_remote(restart_supervised(Session::connect(arguments), options), location.directory,
                           options);
  if (!record->on_this_host())
    throw bad_input("the cluster was started on ", record->host, "; restart it there");
  if (options.launcher.empty()) options.launcher = "local";
  if (location.has_live_daemon()) stop(location);
  return launch_detached(location, options);
}

Report run(const Arguments& arguments) {
  const LaunchOptions options = LaunchOptions::read(arguments);
  const ClusterLocation location = ClusterLocation::for_new(arguments);
  const auto cluster =
      LaunchedCluster::launch(location, location.named ? Lifetime::tied : Lifetime::temporary, options,
                              *choose_agents(options, Use::program));
  LaunchRecord::remove(cluster->directory());  // of an earlier cluster
  Process command = Process::start({.words = arguments.all("--"),
                                    .environment = {"TILEYARD_CLUSTER=" + cluster->directory()},
                                    .background = false,
                                    .output = arguments.has("--json") ? STDERR_FILENO : -1,
                                    .orphan_signal = SIGTERM});
  pass_interruptions_to(command.pid());
  const int code = command.wait();
  pass_interruptions_to(0);
  return {{{"exit", code}}, "", code};
}

}  // namespace

CommandGroup cluster_commands() {
  const Options launch = LaunchOptions::options("");
  return {
      "Cluster",
      {{"up",
        "Start a cluster, and return once every agent is ready.",
        launch +
            Options{{"--foreground", "", "Stay until the cluster stops, and stop it on Ctrl-C or SIGTERM."},
                    {"--slurm", "", "Submit a Slurm job for the cluster, and show its state in the queue."},
                    {"--detach", "", "With --slurm, return once the job is queued."},
                    {"--", "SBATCH_OPTIONS", "With --slurm, what to ask Slurm for."}},
        {"up --agents 2 --memory 8G", "up --cluster ~/yard --data-root /scratch --plugin ./kernels.so",
         "up --slurm -- -N 4 --exclusive --mem=0 -t 2:00:00"},
        up},
       {"status", "Show the daemon and its agents.", {}, {"status --json"}, status},
       {"down", "Stop the cluster. Its arrays are gone then.", {}, {"down", "down --cluster ~/yard"}, down},
       {"restart",
        "Start the cluster again, with rebuilt plugins. Its arrays are gone then.",
        {},
        {"restart"},
        restart},
       {"run",
        "Start a cluster, run a program with it, and stop it.",
        launch + Options{{"--", "COMMAND", "The program, whose exit code is returned.", Option::required}},
        {"run --agents 4 -- python fit.py"},
        run}}};
}

}  // namespace tileyard
