#include "client/cli/commands/recovery_commands.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <unistd.h>

#include <algorithm>

#include "client/cli/directory/launch_record.h"
#include "client/cli/launching/session.h"
#include "client/cli/reports/cluster_report.h"
#include "client/cli/reports/job_report.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/terminal/interruption.h"
#include "client/cpp/supervision.h"

namespace tileyard {
namespace {

constexpr std::chrono::milliseconds kJoinPoll{50};
// In polls, so that a pause of this process does not count.
constexpr std::int64_t kPollsToRegister = std::chrono::seconds(60) / kJoinPoll;

Report checkpoint(const Arguments& arguments) {
  return describe_checkpoint(must(Session::connect(arguments).client().create_checkpoint()));
}

// The least advanced state among the agents that are these processes.
v1::Agent::State standing_of(std::vector<Process>& processes, const v1::Cluster& cluster) {
  v1::Agent::State least = v1::Agent::READY;
  for (Process& process : processes) {
    if (!process.running()) {
      throw no_cluster("an agent could not join: ",
                       absl::StripPrefix(process.last_words(), "tileyard-agent: "));
    }
    const auto agent = std::ranges::find_if(cluster.agents(), [&](const v1::Agent& other) {
      return other.pid() == process.pid() && other.host() == this_host();
    });
    if (agent == cluster.agents().end()) return v1::Agent::STATE_UNSPECIFIED;
    if (agent->state() != v1::Agent::READY) least = agent->state();
  }
  return least;
}

v1::Cluster await_joining(const Client& client, std::vector<Process>& processes) {
  bool told = false;
  for (std::int64_t polls = 0, absences = 0;; ++polls, pause_for(kJoinPoll)) {
    v1::Cluster cluster = must(client.get_cluster());
    const v1::Agent::State state = standing_of(processes, cluster);
    if (state == v1::Agent::READY && cluster.state() == v1::Cluster::READY) return cluster;
    if (cluster.has_error() && state != v1::Agent::STATE_UNSPECIFIED)
      throw no_cluster(cluster.error().message());
    absences = state == v1::Agent::STATE_UNSPECIFIED ? absences + 1 : 0;
    if (absences > kPollsToRegister) throw no_cluster("the new agents did not register within a minute");
    if (state == v1::Agent::JOINING && polls * kJoinPoll > std::chrono::seconds(2) &&
        !std::exchange(told, true))
      note("the new agents wait for the running jobs to end.");
  }
}

Report join(const Arguments& arguments) {
  const ClusterLocation location = ClusterLocation::of(arguments);
  const LaunchOptions options = options_to_join(arguments, location);
  const Session session = Session::connect(arguments);
  const std::int64_t present = std::ranges::count(session.cluster().agents(), this_host(), &v1::Agent::host);
  const std::string group = absl::StrCat("joined-", getpid());
  std::vector<Process> processes;
  absl::Cleanup abandon = [&] {
    end_processes(processes, {});
    location.forget_processes(group);
  };
  joining_agents(options, present, group)->start({location.directory}, processes);
  location.record(processes, group);
  const v1::Cluster cluster = await_joining(session.client(), processes);
  std::move(abandon).Cancel();
  return describe_cluster(cluster, location.directory);
}

Report drain(const Arguments& arguments) {
  const auto id =
      static_cast<std::int32_t>(*arguments.integer("ID", 0, std::numeric_limits<std::int32_t>::max()));
  const Session session = Session::connect(arguments);
  const absl::StatusOr<v1::Cluster> cluster = session.client().drain_agent(id);
  if (cluster.ok()) return describe_cluster(*cluster, session.directory());
  Failure failure = Failure::from(cluster.status());
  if (failure.reason == "cluster_lost" || failure.reason == "cancelled")
    failure.remedy = "The agent may still leave; see 'tileyard status' before you drain again.";
  throw Failure(failure);
}

Report resume(const Arguments& arguments) {
  std::vector<std::int64_t> ids;
  for (const std::string& text : arguments.all("ID")) {
    if (!absl::SimpleAtoi(text, &ids.emplace_back())) throw bad_input("'", text, "' is not a job's number");
  }
  const Session session = Session::connect_ready(arguments);
  if (ids.empty()) {
    v1::ListJobsRequest request;
    request.add_states(v1::Job::PAUSED);
    for (const v1::Job& job : must(session.client().list_jobs(request))) ids.push_back(job.id());
  }
  // A job that waits for a paused one would be paused again.
  std::ranges::sort(ids);
  Report report{{}, ids.empty() ? "No job is paused.\n" : ""};
  std::vector<Json> jobs;
  for (const std::int64_t id : ids) {
    const Report job = describe_job(must(session.client().resume_job(id)));
    jobs.emplace_back(job.json);
    report.text += job.text;
  }
  report.json.set("jobs", jobs);
  return report;
}

}  // namespace

std::vector<Command> recovery_commands() {
  return {{"checkpoint",
           "Write the arrays and the running jobs to disk.",
           {},
           {"checkpoint", "checkpoint --json"},
           checkpoint},
          {"resume",
           "Go on with the paused jobs that an earlier cluster has left.",
           {{"ID", "", "Only these.", Option::repeated}},
           {"resume", "resume 7"},
           resume},
          {"join",
           "Add agents on this host to a running cluster.",
           Options{{"--agents", "N", "How many agents. Default: 1."}} + LaunchOptions::agent_options(),
           {"join", "join --agents 2 --memory 8G --cluster /shared/yard"},
           join},
          {"drain",
           "Move an agent's tiles to the others, and stop it.",
           {{"ID", "", "The agent's number, as 'status' shows it now.", Option::required}},
           {"drain 2"},
           drain}};
}

}  // namespace tileyard
