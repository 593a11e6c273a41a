#include "client/cli/reports/cluster_report.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <ctime>

#include "core/byte_count.h"

namespace tileyard {
namespace {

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
                    {"scratch", agent.scratch()},
                    {"disk", agent.disk()},
                    {"disk_used", agent.disk_used()},
                    {"disk_read_bytes", agent.disk_read_bytes()},
                    {"disk_written_bytes", agent.disk_written_bytes()},
                    {"tasks", agent.tasks()},
                    {"busy_seconds", agent.busy_seconds()},
                    {"fabric_bytes", agent.fabric_bytes()},
                    {"blas", agent.blas()},
                    {"shared_memory_peers", agent.shared_memory_peers()}};
}

void add_risk(const v1::Risk& risk, Report& report) {
  report.json.set("risk", JsonObject{{"array_count", risk.array_count()},
                                     {"names", Json::list(risk.arrays())},
                                     {"job_count", risk.jobs()},
                                     {"seconds", risk.seconds()},
                                     {"file_count", risk.files()}});
  std::vector<std::string> costs;
  if (risk.array_count() > 0) {
    costs.push_back(absl::StrCat(counted(risk.array_count(), "array"), " for good (",
                                 absl::StrJoin(risk.arrays(), ", "),
                                 risk.array_count() > risk.arrays_size() ? ", ...)" : ")"));
  }
  if (risk.seconds() > 0) {
    costs.push_back(absl::StrCat(
        format_seconds(risk.seconds()), " of work to repeat",
        risk.files() == 0
            ? ""
            : absl::StrCat(", from ", counted(risk.files(), "input file"), " that must not have changed")));
  }
  absl::StrAppend(&report.text, "A lost node would cost ",
                  costs.empty() ? "nothing" : absl::StrJoin(costs, ", and "), ".\n");
}

std::string share_text(std::int64_t used, std::int64_t budget) {
  return absl::StrCat(format_bytes(static_cast<double>(used)), " of ",
                      format_bytes(static_cast<double>(budget)));
}

std::string transport_of(const v1::Agent& agent) {
  if (agent.provider().empty()) return "";
  if (agent.interface().empty()) return "shared memory";
  return absl::StrCat(agent.provider(), " on ", agent.interface(),
                      agent.shared_memory_peers() > 0 ? " and shared memory" : "");
}

}  // namespace

Report describe_cluster(const v1::Cluster& cluster, const std::string& directory) {
  const std::string state = absl::AsciiStrToLower(v1::Cluster::State_Name(cluster.state()));
  std::vector<std::vector<std::string>> rows = {
      {"AGENT", "HOST", "PID", "STATE", "CORES", "MEMORY", "DISK", "NETWORK"}};
  for (const v1::Agent& agent : cluster.agents()) {
    rows.push_back({absl::StrCat(agent.id()), agent.host(), absl::StrCat(agent.pid()), state_of(agent),
                    absl::StrCat(agent.cores()), share_text(agent.memory_used(), agent.memory()),
                    agent.disk() > 0 ? share_text(agent.disk_used(), agent.disk()) : "none",
                    transport_of(agent)});
  }
  const std::int64_t agents =
      cluster.state() == v1::Cluster::STARTING
          ? cluster.expected_agents()
          : cluster.agents_size() - std::ranges::count(cluster.agents(), v1::Agent::LOST, &v1::Agent::state);
  Report report{
      {{"cluster", directory},
       {"id", cluster.id()},
       {"state", state},
       {"daemon",
        JsonObject{{"pid", cluster.pid()}, {"address", cluster.address()}, {"version", cluster.version()}}},
       {"agents", Json::list(cluster.agents(), agent_json)},
       {"expected_agents", cluster.expected_agents()},
       {"recoveries", cluster.recoveries()},
       {"data_roots", Json::list(cluster.data_roots())},
       {"warnings", Json::list(cluster.warnings())}},
      absl::StrCat("The cluster in ", directory, " is ", state, ": daemon ", cluster.pid(), " at ",
                   cluster.address(), ", ", counted(agents, "agent"), ".\n", format_table(rows))};
  for (const std::string& root : cluster.data_roots())
    absl::StrAppend(&report.text, "Data root: ", root, "\n");
  if (cluster.recoveries() > 0)
    absl::StrAppend(&report.text, "Regrouped ", counted(cluster.recoveries(), "time"), ".\n");
  if (cluster.has_checkpoint()) {
    const Report checkpoint = describe_checkpoint(cluster.checkpoint());
    report.json.set("checkpoint", checkpoint.json);
    report.text += checkpoint.text;
  }
  if (cluster.has_risk()) add_risk(cluster.risk(), report);
  return report;
}

void add_paused_jobs(const Client& client, Report& report) {
  v1::ListJobsRequest request;
  request.add_states(v1::Job::PAUSED);
  std::vector<std::int64_t> ids;
  for (const v1::Job& job : client.list_jobs(request).value_or(std::vector<v1::Job>()))
    ids.push_back(job.id());
  std::ranges::sort(ids);
  report.json.set("paused_jobs", Json::list(ids));
  if (ids.empty()) return;
  absl::StrAppend(&report.text, counted(std::ssize(ids), "unfinished job"), " of an earlier cluster ",
                  ids.size() == 1 ? "is" : "are", " paused: ", absl::StrJoin(ids, ", "),
                  ". 'tileyard resume' goes on with ", ids.size() == 1 ? "it" : "them", ".\n");
}

Report describe_checkpoint(const v1::Checkpoint& checkpoint) {
  const std::int64_t age = std::max<std::int64_t>(std::time(nullptr) - checkpoint.create_time().seconds(), 0);
  return {
      {{"id", checkpoint.id()},
       {"create_time", checkpoint.create_time().seconds()},
       {"seconds", checkpoint.seconds()},
       {"bytes", checkpoint.bytes()},
       {"written_bytes", checkpoint.written_bytes()},
       {"array_count", checkpoint.arrays()},
       {"job_count", checkpoint.jobs()}},
      absl::StrCat("Checkpoint ", checkpoint.id(),
                   age > 1 ? ", " + format_seconds(static_cast<double>(age)) + " ago" : "", ": ",
                   counted(checkpoint.arrays(), "array"), " and ", counted(checkpoint.jobs(), "running job"),
                   " in ", format_bytes(static_cast<double>(checkpoint.bytes())), ", of which ",
                   format_bytes(static_cast<double>(checkpoint.written_bytes())), " new, written in ",
                   format_seconds(checkpoint.seconds()), ".\n")};
}

}  // namespace tileyard
