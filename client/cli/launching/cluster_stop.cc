#include "client/cli/launching/cluster_stop.h"

#include <csignal>

#include "client/cli/directory/launch_record.h"
#include "client/cli/launching/launcher.h"
#include "client/cli/processes/slurm_job.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/terminal/interruption.h"
#include "client/cpp/supervision.h"

namespace tileyard {
namespace {

// From another host, a daemon that does not answer may only be out of reach.
bool has_died(const ClusterLocation& location) {
  if (location.has_live_daemon()) return false;
  const std::optional<LaunchRecord> record = LaunchRecord::read(location.directory);
  if (location.was_started_here() || (record && record->on_this_host())) return true;
  const std::optional<SlurmJob> job =
      location.has(kAddressFile) ? SlurmJob::of_cluster(location.directory) : std::nullopt;
  return job && job->over();
}

}  // namespace

v1::StopClusterRequest stop_request(const std::string& reason, Stop stop) {
  v1::StopClusterRequest request;
  request.set_reason(reason);
  request.set_checkpoint(stop == Stop::checkpoint);
  request.set_discard(stop == Stop::discard);
  return request;
}

absl::Status ask_to_stop(const Client& client, const v1::StopClusterRequest& request) {
  absl::Status asked = client.until(interruption()).stop_cluster(request);
  if (asked.ok() || absl::IsUnavailable(asked)) return asked;
  Failure failure = Failure::from(asked);
  if (failure.reason == "disk_failed") failure.remedy = "Make room, or give the work up with --discard.";
  throw Failure(failure);
}

void stop_cluster(const ClusterLocation& location, const std::string& reason, Stop stop) {
  std::vector<Process> processes = location.recorded_processes();
  for (Process& process : processes) process.signal(SIGCONT);
  const absl::StatusOr<Client> client = Client::open(
      location.directory, processes.empty() || stop != Stop::discard ? Client::kDefaultPatience : kStopGrace);
  const absl::Status asked = client.ok() ? ask_to_stop(*client, stop_request(reason, stop)) : client.status();
  if (stop == Stop::checkpoint) must(asked);
  if (!asked.ok() && processes.empty() && !has_died(location)) throw no_cluster(asked.message());

  // A daemon that is killed from now on stays dead. One that was killed before may have a successor.
  location.remove(kSupervisorFile);
  for (Process& process : location.recorded_processes()) processes.push_back(std::move(process));
  if (!asked.ok()) {
    for (Process& process : processes) process.signal(SIGTERM);
  }
  end_processes(processes, kStopGrace);
  // A daemon that was started by hand, or elsewhere, is not among them.
  for (int polls = 0; polls < 1000 && location.has_live_daemon(); ++polls)
    pause_for(std::chrono::milliseconds(10));
  if (location.has_live_daemon()) throw no_cluster("the daemon in ", location.directory, " has not stopped");
  if (processes.empty() && asked.ok()) return;
  location.forget_processes();
  location.remove(kAddressFile);
}

}  // namespace tileyard
