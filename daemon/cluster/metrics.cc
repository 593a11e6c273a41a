#include "daemon/cluster/metrics.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include "daemon/cluster/cluster.h"
#include "daemon/jobs/jobs.h"
#include "daemon/memory/admission.h"

namespace tileyard {
namespace {

// Each running job is a series of its own, and a scraper should not be flooded.
constexpr std::size_t kMaxJobSeries = 100;

std::string label(std::string_view name, const absl::AlphaNum& value) {
  return absl::StrCat(
      name, "=\"", absl::StrReplaceAll(value.Piece(), {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}), "\"");
}

class MetricsText {
 public:
  // Starts a metric. One whose name ends in _total is a counter.
  MetricsText& metric(std::string_view name, std::string_view help) {
    name_ = absl::StrCat("tileyard_", name);
    absl::StrAppend(&text_, "# HELP ", name_, " ", help, "\n# TYPE ", name_,
                    name.ends_with("_total") ? " counter\n" : " gauge\n");
    return *this;
  }
  template <class Number>
  void sample(Number value, const std::string& labels = "") {
    absl::StrAppendFormat(&text_, "%s%s %.17g\n", name_, labels.empty() ? "" : "{" + labels + "}",
                          static_cast<double>(value));
  }
  const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

void add_agents(MetricsText& out, const v1::Cluster& cluster) {
  // No series may come twice, so a lost agent gives way to the one that now has its number on its host.
  std::map<std::pair<std::int32_t, std::string>, const v1::Agent*> agents;
  for (const v1::Agent& agent : cluster.agents()) agents.try_emplace({agent.id(), agent.host()}, &agent);
  const auto each = [&](std::string_view name, std::string_view help, const auto& value) {
    out.metric(name, help);
    for (const auto& [key, agent] : agents) {
      out.sample(std::invoke(value, *agent),
                 label("agent", agent->id()) + "," + label("host", agent->host()));
    }
  };
  each("agent_ready", "1 if the agent can work.",
       [](const v1::Agent& a) { return a.state() == v1::Agent::READY; });
  each("agent_cores", "Workers.", &v1::Agent::cores);
  each("agent_memory_bytes", "The memory budget.", &v1::Agent::memory);
  each("agent_memory_used_bytes", "The part of the budget in use.", &v1::Agent::memory_used);
  each("agent_disk_bytes", "The budget for tiles on disk.", &v1::Agent::disk);
  each("agent_disk_used_bytes", "The part of that in use.", &v1::Agent::disk_used);
  each("agent_disk_read_bytes_total", "Bytes of tiles read from disk.", &v1::Agent::disk_read_bytes);
  each("agent_disk_written_bytes_total", "Bytes of tiles written to disk.", &v1::Agent::disk_written_bytes);
  each("agent_busy_seconds_total", "Time that workers have spent in tasks.", &v1::Agent::busy_seconds);
  each("agent_tasks_total", "Tasks finished.", &v1::Agent::tasks);
  each("agent_fabric_bytes_total", "Bytes of tiles moved over libfabric.", &v1::Agent::fabric_bytes);
}

void add_jobs(MetricsText& out, const Jobs& jobs) {
  const auto state_label = [](v1::Job::State state) {
    return label("state", absl::AsciiStrToLower(v1::Job::State_Name(state)));
  };
  std::vector<const v1::Job*> running;
  for (const auto& [id, job] : jobs.all()) {
    if (job->description.state() == v1::Job::RUNNING) running.push_back(&job->description);
  }
  const std::size_t paused =
      std::ranges::count_if(jobs.unfinished(), [](const auto& entry) { return entry.second->run->paused(); });
  out.metric("jobs", "Unfinished jobs.")
      .sample(jobs.unfinished().size() - running.size() - paused, state_label(v1::Job::QUEUED));
  out.sample(paused, state_label(v1::Job::PAUSED));
  out.sample(running.size(), state_label(v1::Job::RUNNING));
  out.metric("jobs_ended_total", "Jobs that have reached a final state.");
  for (const auto state : {v1::Job::SUCCEEDED, v1::Job::FAILED, v1::Job::CANCELLED}) {
    out.sample(jobs.ended(state), state_label(state));
  }
  running.resize(std::min(running.size(), kMaxJobSeries));
  out.metric("job_tasks", "Tasks that a running job has finished.");
  for (const v1::Job* job : running)
    out.sample(job->tasks(), label("id", job->id()) + "," + label("name", job->name()));
}

}  // namespace

std::string prometheus_text(Cluster& cluster) {
  const v1::Cluster description = cluster.describe();
  MetricsText out;
  out.metric("ready", "1 if the cluster takes work.").sample(description.state() == v1::Cluster::READY);
  out.metric("info", "Which cluster this is.")
      .sample(1, label("cluster", description.id()) + "," + label("version", description.version()));
  out.metric("recoveries_total", "Times that the agents have regrouped.").sample(description.recoveries());
  out.metric("checkpoints_total", "Checkpoints completed.").sample(description.checkpoint().id());
  add_agents(out, description);
  add_jobs(out, cluster.jobs());
  const BytesByAgent reserved = cluster.admission().used();
  out.metric("arrays", "Named arrays and records.").sample(cluster.arrays().entries().size());
  out.metric("reserved_bytes", "Memory and disk that arrays and running jobs hold or may take.")
      .sample(std::accumulate(reserved.begin(), reserved.end(), Index{0}));
  return out.text();
}

}  // namespace tileyard
