// run: a cluster for the life of one program. Its work goes with the program's success, and otherwise stays.
#include "client/cli/commands/run_command.h"

#include <absl/cleanup/cleanup.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "client/cli/directory/kept_work.h"
#include "client/cli/directory/launch_record.h"
#include "client/cli/launching/cluster_stop.h"
#include "client/cli/launching/launcher.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/terminal/interruption.h"
#include "core/disk/journal_name.h"

namespace tileyard {
namespace {

constexpr const char* kReason = "the program of 'tileyard run' has ended";

int run_program(const Arguments& arguments, const std::string& directory) {
  Process command = Process::start({.words = arguments.all("--"),
                                    .environment = {"TILEYARD_CLUSTER=" + directory},
                                    .background = false,
                                    .output = arguments.has("--json") ? STDERR_FILENO : -1,
                                    .orphan_signal = SIGTERM});
  pass_interruptions_to(command.pid());
  const int code = command.wait();
  pass_interruptions_to(0);
  return code;
}

bool has_work(const Client& client) {
  const auto lasting = [](const v1::Array& array) { return array.lease().empty(); };
  const absl::StatusOr<std::vector<v1::Array>> arrays = client.list_arrays();
  const absl::StatusOr<std::vector<v1::Job>> jobs = client.list_jobs();
  return !arrays.ok() || !jobs.ok() || std::ranges::any_of(*arrays, lasting) ||
         !std::ranges::all_of(*jobs, is_final);
}

// What this leaves running is stopped by a signal, which keeps the journal as it is.
void stop_after(int code, const ClusterLocation& location) {
  constexpr int kSignalled = 128;
  // At a job's time limit there is no time to write arrays.
  if (code > kSignalled && code != kSignalled + SIGINT) return;
  const absl::StatusOr<Client> client = Client::open(location.directory);
  const absl::StatusOr<v1::Cluster> cluster = client.ok() ? client->get_cluster() : client.status();
  if (!cluster.ok() || cluster->has_error()) return;
  const bool done_with =
      location.has(kRunFile) && ((code == 0 && !cluster->checkpoint_requested()) || !has_work(*client));
  const absl::Status stopped =
      client->stop_cluster(stop_request(kReason, done_with ? Stop::discard : Stop::keep));
  if (!stopped.ok()) warn(absl::StrCat("only the journal is kept: ", stopped.message()));
}

// Returns whether the directory holds arrays or unfinished jobs.
bool tell_of_work(const ClusterLocation& location) {
  if (!location.has(kJournalFile)) return false;
  const absl::StatusOr<internal::KeptWork> work = kept_work_in(location);
  if (work.ok() && work->arrays() + work->jobs() == 0) return false;
  note(absl::StrCat(location.directory, " keeps ", work.ok() ? kept_work_text(*work) : "the cluster's work",
                    ". Go on with --resume ", location.directory,
                    ", or delete it with 'tileyard clusters --discard ", location.directory, "'."));
  return true;
}

Report run(const Arguments& arguments) {
  using enum LaunchedCluster::Lifetime;
  ClusterLocation location = ClusterLocation::for_new(arguments);
  if (!location.named && arguments.has("--auto-resume"))
    throw bad_input("say where the work is to be kept, with --cluster DIR");
  const LaunchOptions options =
      location.named ? options_to_start(arguments, location) : LaunchOptions::read(arguments);
  const std::unique_ptr<AgentStarter> agents = choose_agents(options, Use::program);
  const bool fresh_directory = !location.named && options.journalled;
  if (fresh_directory) location = ClusterLocation::make_for_run();
  std::unique_ptr<LaunchedCluster> cluster;
  const absl::Cleanup stop = [&] {
    const bool started = std::exchange(cluster, nullptr) != nullptr;
    std::error_code ignored;
    if (!(started && options.journalled && tell_of_work(location)) && fresh_directory)
      std::filesystem::remove_all(location.directory, ignored);
  };

  const bool all_its_own =
      location.has(kRunFile) || !location.has(kJournalFile) || options.start == LaunchOptions::Start::discard;
  cluster = LaunchedCluster::launch(location, location.named || fresh_directory ? tied : temporary, options,
                                    *agents);
  LaunchRecord::remove(cluster->directory());  // of an earlier cluster
  if (options.journalled && all_its_own) std::ofstream(location.path_of(kRunFile)).flush();
  const int code = run_program(arguments, cluster->directory());
  if (options.journalled) stop_after(code, location);
  return {{{"exit", code}}, "", code};
}

}  // namespace

Command run_command() {
  return {"run",
          "Start a cluster, run a program with it, and stop it. The work stays unless the program succeeds.",
          LaunchOptions::options("") + LaunchOptions::start_options("") +
              Options{{"--", "COMMAND", "The program, whose exit code is returned.", Option::required}},
          {"run --agents 4 -- python fit.py"},
          run};
}

}  // namespace tileyard
