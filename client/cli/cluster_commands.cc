// up, status, down and run.
#include <absl/strings/ascii.h>

#include <csignal>
#include <filesystem>

#include "client/cli/command.h"
#include "client/cli/failure.h"
#include "client/cli/interruption.h"
#include "client/cli/session.h"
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

// Until the cluster is stopped or lost, or this process is interrupted.
Report serve(LaunchedCluster& cluster) {
  const Client client = must(Client::open(cluster.directory())).until(interruption());
  const auto lost = [](const std::string& why) {
    note("the cluster was lost: " + why);
    return Report{.exit = static_cast<int>(Exit::no_cluster), .printed = true};
  };
  try {
    while (cluster.daemon().running()) {
      const absl::StatusOr<v1::Cluster> now = client.get_cluster();
      if (now.ok() && now->state() == v1::Cluster::FAILED) return lost(now->error().message());
      pause_for(std::chrono::milliseconds(500));
    }
  } catch (const Failure&) {  // interrupted, which is how a service is stopped
    return {.printed = true};
  }
  return cluster.daemon().wait() == 0 ? Report{.printed = true} : lost(cluster.daemon().last_words());
}

Report up(const Arguments& arguments) {
  const LaunchOptions options = LaunchOptions::read(arguments);
  const bool foreground = arguments.has("--foreground");
  const auto cluster =
      LaunchedCluster::launch(ClusterLocation::of(arguments), foreground ? Lifetime::tied : Lifetime::lasting,
                              options, *local_agents(options));
  Report report = describe(cluster->description(), cluster->directory());
  if (foreground) {
    print(report, arguments.has("--json"));
    return serve(*cluster);
  }
  cluster->detach();
  return report;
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

Report down(const Arguments& arguments) {
  const ClusterLocation location = ClusterLocation::of(arguments);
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
  return {{{"cluster", location.directory}, {"state", "stopped"}},
          absl::StrCat("The cluster in ", location.directory, " has stopped.\n")};
}

Report run(const Arguments& arguments) {
  const LaunchOptions options = LaunchOptions::read(arguments);
  const ClusterLocation location = ClusterLocation::of(arguments);
  const auto cluster = LaunchedCluster::launch(
      location, location.named ? Lifetime::tied : Lifetime::temporary, options, *local_agents(options));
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
            Options{{"--foreground", "", "Stay until the cluster stops, and stop it on Ctrl-C or SIGTERM."}},
        {"up --agents 2 --memory 8G", "up --cluster ~/yard --data-root /scratch --plugin ./kernels.so"},
        up},
       {"status", "Show the daemon and its agents.", {}, {"status --json"}, status},
       {"down", "Stop the cluster. Its arrays are gone then.", {}, {"down", "down --cluster ~/yard"}, down},
       {"run",
        "Start a cluster, run a program with it, and stop it.",
        launch + Options{{"--", "COMMAND", "The program, whose exit code is returned.", Option::required}},
        {"run --agents 4 -- python fit.py"},
        run}}};
}

}  // namespace tileyard
