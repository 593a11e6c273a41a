// up, status, down, restart and run.
#include <absl/strings/str_join.h>

#include <csignal>

#include "client/cli/cluster_report.h"
#include "client/cli/cluster_stop.h"
#include "client/cli/command.h"
#include "client/cli/failure.h"
#include "client/cli/interruption.h"
#include "client/cli/launch_record.h"
#include "client/cli/recovery_commands.h"
#include "client/cli/session.h"
#include "client/cli/slurm_submission.h"
#include "client/cli/supervisor.h"
#include "client/cli/survey.h"
#include "core/disk/journal_name.h"

namespace tileyard {
namespace {

using Lifetime = LaunchedCluster::Lifetime;

// A cluster that is still starting waits for agents that the user starts.
Report describe_new(const v1::Cluster& cluster, const std::string& directory, const LaunchOptions& options) {
  Report report = describe_cluster(cluster, directory);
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

Report launch_in_background(const ClusterLocation& location, const LaunchOptions& options) {
  if (!uses_slurm(options, Use::service)) choose_agents(options, Use::service);  // for its warnings
  return describe_remote(launch_supervised(location, options), location.directory, options);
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
  const LaunchOptions chosen = options_to_start(arguments, location);
  if (!foreground) return launch_in_background(location, chosen);
  const Exit exit = supervise(location, chosen, [&](const v1::Cluster& cluster) {
    print(describe_new(cluster, location.directory, chosen), arguments.has("--json"));
  });
  return {.exit = static_cast<int>(exit), .printed = true};
}

Report status(const Arguments& arguments) {
  const Session session = Session::connect(arguments);
  Report report = describe_cluster(session.cluster(), session.directory());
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
  const std::optional<SlurmJob> job = SlurmJob::of_cluster(location.directory);
  if (job && job->queued()) {
    job->cancel();
  } else {
    blame_slurm_for_loss_of(location.directory);
    stop_cluster(location, arguments.has("--checkpoint"));
    await_supervisor(location.directory);
    LaunchRecord::remove(location.directory);
  }
  const bool resumable = location.has(kJournalFile);
  Report report{{{"cluster", location.directory}, {"state", "stopped"}, {"resumable", resumable}},
                absl::StrCat("The cluster in ", location.directory, " has stopped.\n")};
  if (resumable)
    absl::StrAppend(&report.text, "'tileyard up --resume ", location.directory, "' continues its work.\n");
  return report;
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
  if (options.launcher.empty()) {
    options.launcher = "local";
    options.words.emplace_back("--launcher=local");
  }
  options.start = LaunchOptions::Start::discard;
  stop_cluster(location, false);
  return launch_in_background(location, options);
}

// Whether the end of `run`'s program is also that of its work, so that the journal can go.
bool is_conclusive(int code, const Arguments& arguments) {
  constexpr int kSignalled = 128;
  if (arguments.has("--resume") || arguments.has("--auto-resume")) return code == 0;
  return code <= kSignalled || code == kSignalled + SIGINT;
}

Report run(const Arguments& arguments) {
  const ClusterLocation location = ClusterLocation::for_new(arguments);
  if (!location.named && arguments.has("--auto-resume"))
    throw bad_input("say where the work is to be kept, with --cluster DIR");
  const LaunchOptions options =
      location.named ? options_to_start(arguments, location) : LaunchOptions::read(arguments);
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
  if (location.named && is_conclusive(code, arguments)) {
    const absl::StatusOr<Client> client = Client::open(location.directory, kStopGrace);
    if (client.ok() && !client->get_cluster().value_or(v1::Cluster()).has_error())
      client->stop_cluster("the program of 'tileyard run' has ended").IgnoreError();
  }
  return {{{"exit", code}}, "", code};
}

}  // namespace

CommandGroup cluster_commands() {
  const Options launch = LaunchOptions::options("") + LaunchOptions::start_options("");
  CommandGroup group = {
      "Cluster",
      {{"up",
        "Start a cluster, and return once every agent is ready.",
        launch +
            Options{{"--foreground", "", "Stay until the cluster stops, and stop it on Ctrl-C or SIGTERM."},
                    {"--slurm", "", "Submit a Slurm job for the cluster, and show its state in the queue."},
                    {"--detach", "", "With --slurm, return once the job is queued."},
                    {"--", "SBATCH_OPTIONS", "With --slurm, what to ask Slurm for."}},
        {"up --agents 2 --memory 8G", "up --cluster ~/yard --data-root /scratch --plugin ./kernels.so",
         "up --slurm -- -N 4 --exclusive --mem=0 -t 2:00:00", "up --resume ~/yard --agents 3"},
        up},
       {"status", "Show the daemon and its agents.", {}, {"status --json"}, status},
       {"down",
        "Stop the cluster. Its arrays are gone then, unless it has been asked for a checkpoint.",
        {{"--checkpoint", "", "Keep the arrays and the unfinished jobs on disk, for 'up --resume'."}},
        {"down", "down --checkpoint --cluster ~/yard"},
        down},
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
  for (Command& command : recovery_commands()) group.commands.push_back(std::move(command));
  return group;
}

}  // namespace tileyard
