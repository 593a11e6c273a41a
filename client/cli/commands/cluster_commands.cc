// up, status, down and restart.
#include <absl/strings/str_join.h>

#include <fstream>

#include "client/cli/commands/groups.h"
#include "client/cli/commands/recovery_commands.h"
#include "client/cli/commands/run_command.h"
#include "client/cli/commands/stopped_clusters.h"
#include "client/cli/directory/kept_work.h"
#include "client/cli/directory/launch_record.h"
#include "client/cli/jobs/survey.h"
#include "client/cli/launching/cluster_stop.h"
#include "client/cli/launching/session.h"
#include "client/cli/launching/slurm_submission.h"
#include "client/cli/launching/supervisor.h"
#include "client/cli/reports/cluster_report.h"
#include "client/cli/terminal/failure.h"
#include "core/disk/journal_name.h"

namespace tileyard {
namespace {

// A cluster that is still starting waits for agents that the user starts.
Report describe_new(const v1::Cluster& cluster, const std::string& directory, const LaunchOptions& options) {
  Report report = describe_cluster(cluster, directory);
  if (const absl::StatusOr<Client> client = Client::open(directory); client.ok())
    add_paused_jobs(*client, report);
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
  const v1::Cluster cluster = must(session.client().assess_cluster());
  Report report = describe_cluster(cluster, session.directory());
  add_paused_jobs(session.client(), report);
  for (const std::string& warning : cluster.warnings()) warn(warning);
  if (cluster.has_error()) {
    const Failure failure = no_cluster(cluster.error().message());
    note(failure.sentence());
    report.json.set("error", failure.to_json());
    report.exit = static_cast<int>(failure.exit);
  }
  return report;
}

Stop stop_from(const Arguments& arguments) {
  if (!arguments.has("--discard")) return arguments.has("--checkpoint") ? Stop::checkpoint : Stop::keep;
  if (arguments.has("--checkpoint")) throw bad_input("--checkpoint does not go with --discard");
  return Stop::discard;
}

Report describe_stopped(const ClusterLocation& location) {
  const bool resumable = location.has(kJournalFile);
  Report report{{{"cluster", location.directory}, {"state", "stopped"}, {"resumable", resumable}},
                absl::StrCat("The cluster in ", location.directory, " has stopped.\n")};
  if (!resumable) return report;
  if (const absl::StatusOr<internal::KeptWork> work = kept_work_in(location); work.ok()) {
    add_kept_work(*work, report.json);
    absl::StrAppend(&report.text, "That directory keeps ", kept_work_text(*work), ".\n");
  }
  absl::StrAppend(&report.text, "'tileyard up' there has the arrays again, and 'tileyard up --resume ",
                  location.directory,
                  "' also goes on with the jobs. 'tileyard down --discard' deletes them.\n");
  return report;
}

Report down(const Arguments& arguments) {
  const Stop stop = stop_from(arguments);
  const ClusterLocation location = ClusterLocation::of(arguments);
  const std::optional<SlurmJob> job = SlurmJob::of_cluster(location.directory);
  if (job && job->queued()) {
    job->cancel();
  } else if (!(stop == Stop::discard || (job && !location.has(kAddressFile))) || !is_stopped(location)) {
    blame_slurm_for_loss_of(location.directory);
    stop_cluster(location, "'tileyard down' was run", stop);
    await_supervisor(location.directory);
    LaunchRecord::remove(location.directory);
  }
  if (location.has(kSlurmJobFile)) std::ofstream(location.path_of(kDismissedFile));
  if (stop == Stop::discard && location.has(kLockFile)) erase_work_in(location);
  return describe_stopped(location);
}

Report restart(const Arguments& arguments) {
  const ClusterLocation location = ClusterLocation::of(arguments);
  const std::optional<LaunchRecord> record = LaunchRecord::read(location.directory);
  if (!record) {
    Session::connect(arguments);
    throw bad_input("the cluster in ", location.directory,
                    " was not started by 'tileyard up', so it cannot restart");
  }
  const Stop stop = stop_from(arguments);
  LaunchOptions options = record->options();
  if (!options.plugins.empty()) local_functions(options.plugins);  // throws if one does not load
  if (record->supervised)
    return describe_remote(restart_supervised(Session::connect(arguments), options, stop), location.directory,
                           options);
  if (!record->on_this_host())
    throw bad_input("the cluster was started on ", record->host, "; restart it there");
  if (options.launcher.empty()) {
    options.launcher = "local";
    options.words.emplace_back("--launcher=local");
  }
  if (stop == Stop::discard) options.start = LaunchOptions::Start::discard;
  stop_cluster(location, "'tileyard restart' was run", stop);
  return launch_in_background(location, options);
}

}  // namespace

CommandGroup cluster_commands() {
  const Options launch = LaunchOptions::options("") + LaunchOptions::start_options("");
  const Option discard{"--discard", "", "Delete the arrays, the unfinished jobs and the checkpoints."};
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
        "Stop the cluster, and keep its arrays and unfinished jobs on disk.",
        {{"--checkpoint", "",
          "Wait for a snapshot of every running job, however long its present task takes."},
         discard},
        {"down", "down --discard --cluster ~/yard"},
        down},
       {"restart",
        "Start the cluster again, with rebuilt plugins and the same arrays.",
        {discard},
        {"restart"},
        restart},
       clusters_command(),
       run_command()}};
  for (Command& command : recovery_commands()) group.commands.push_back(std::move(command));
  return group;
}

}  // namespace tileyard
