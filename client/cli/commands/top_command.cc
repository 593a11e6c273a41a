#include "client/cli/commands/top_command.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <cmath>

#include "client/cli/launching/session.h"
#include "client/cli/reports/job_report.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/terminal/full_screen.h"
#include "client/cli/terminal/interruption.h"
#include "core/byte_count.h"
#include "core/utf8.h"

namespace tileyard {
namespace {

using Clock = std::chrono::steady_clock;
using Rows = std::vector<std::vector<std::string>>;

constexpr std::int32_t kMostJobs = 100;  // running, and as many queued
constexpr std::int32_t kEndedJobs = 5;
// Busy agents report four times a second, so rates over less than this are mostly noise.
constexpr double kShortestInterval = 0.5;
constexpr double kLongestInterval = 3600;

struct Sample {
  static Sample take(const Client& client) {
    Sample sample{must(client.get_cluster()), Clock::now()};
    const auto add = [&](std::int32_t count, std::initializer_list<v1::Job::State> states) {
      v1::ListJobsRequest request;
      for (const v1::Job::State state : states) request.add_states(state);
      for (v1::Job& job : must(client.newest_jobs(count, request))) {
        // It may have moved on since the call before.
        std::erase_if(sample.jobs, [&](const v1::Job& seen) { return seen.id() == job.id(); });
        sample.jobs.push_back(std::move(job));
      }
    };
    add(kMostJobs, {v1::Job::QUEUED, v1::Job::PAUSED});
    add(kMostJobs, {v1::Job::RUNNING});
    add(kEndedJobs, {v1::Job::SUCCEEDED, v1::Job::FAILED, v1::Job::CANCELLED});
    std::ranges::stable_sort(sample.jobs, {}, [](const v1::Job& job) {
      return std::pair(is_final(job), job.state() != v1::Job::RUNNING);
    });
    return sample;
  }

  v1::Cluster cluster;
  Clock::time_point time;
  // Running, queued, ended.
  std::vector<v1::Job> jobs;
};

std::string meter(double fraction) {
  constexpr long kWidth = 10;
  const long filled = std::clamp(std::lround(fraction * kWidth), 0L, kWidth);
  return absl::StrFormat("[%s%s] %3.0f%%", std::string(filled, '#'), std::string(kWidth - filled, '.'),
                         fraction * 100);
}

// A long name would push the other columns off the screen.
std::string shortened(const std::string& name, std::size_t most) {
  const std::u32string characters = decode_utf8(name);
  return characters.size() <= most ? name : encode_utf8(characters.substr(0, most - 3)) + "...";
}

// If its remaining tasks go at the pace of those so far.
std::optional<double> seconds_left(const v1::Job& job) {
  if (job.state() != v1::Job::RUNNING || job.tasks() == 0 || job.total_tasks() < job.tasks()) return {};
  const double queued = static_cast<double>(job.start_time().seconds() - job.create_time().seconds()) +
                        (job.start_time().nanos() - job.create_time().nanos()) * 1e-9;
  return std::max(job.seconds() - queued, 0.0) * static_cast<double>(job.total_tasks() - job.tasks()) /
         static_cast<double>(job.tasks());
}

Json add_job(const v1::Job& job, Rows& rows) {
  JsonObject json = job_json(job);
  std::string progress = counted(job.tasks(), "task");
  if (job.state() == v1::Job::RUNNING && job.total_tasks() > 0) {
    const double done =
        std::min(static_cast<double>(job.tasks()) / static_cast<double>(job.total_tasks()), 1.0);
    json.set("progress", done);
    progress = meter(done);
  }
  const std::optional<double> left = seconds_left(job);
  if (left) json.set("seconds_left", *left);
  if (job.state() == v1::Job::QUEUED) progress = shortened(progress_text(job), 30);
  rows.push_back({absl::StrCat(job.id()), shortened(job.name(), 18),
                  (job.state() == v1::Job::RUNNING && job.has_paging() ? "paging" : state_text(job)) +
                      (job.restarts() > 0 && !is_final(job) ? " again" : ""),
                  progress, format_seconds(job.seconds()), left ? format_seconds(std::ceil(*left)) : "-",
                  job.flops() > 0 ? absl::StrFormat("%.1f", job.flops() / job.seconds() * 1e-9) : "-"});
  return json;
}

Json add_agent(const v1::Agent& agent, const Sample& before, double seconds, Rows& rows) {
  // Regrouping numbers the agents afresh, and their counts start again.
  const auto found = std::ranges::find_if(before.cluster.agents(), [&](const v1::Agent& other) {
    return other.pid() == agent.pid() && other.host() == agent.host() && other.tasks() <= agent.tasks() &&
           other.fabric_bytes() <= agent.fabric_bytes();
  });
  const v1::Agent& earlier = found == before.cluster.agents().end() ? agent : *found;
  const double load = std::clamp(
      (agent.busy_seconds() - earlier.busy_seconds()) / seconds / std::max(agent.cores(), 1), 0.0, 1.0);
  const double tasks = static_cast<double>(agent.tasks() - earlier.tasks()) / seconds;
  const double traffic = static_cast<double>(agent.fabric_bytes() - earlier.fabric_bytes()) / seconds;
  const auto paged = [](const v1::Agent& a) { return a.disk_read_bytes() + a.disk_written_bytes(); };
  const double paging =
      static_cast<double>(std::max<std::int64_t>(paged(agent) - paged(earlier), 0)) / seconds;
  const std::string state = absl::AsciiStrToLower(v1::Agent::State_Name(agent.state()));
  rows.push_back({absl::StrCat(agent.id()), shortened(agent.host(), 12), absl::StrCat(agent.cores()),
                  agent.state() == v1::Agent::READY ? meter(load) : state,
                  absl::StrCat(format_bytes(agent.memory_used()), " of ", format_bytes(agent.memory())),
                  format_bytes(traffic) + "/s", paging > 0 ? format_bytes(paging) + "/s" : "-"});
  return JsonObject{{"id", agent.id()},
                    {"host", agent.host()},
                    {"state", state},
                    {"cores", agent.cores()},
                    {"load", load},
                    {"memory", agent.memory()},
                    {"memory_used", agent.memory_used()},
                    {"disk_used", agent.disk_used()},
                    {"disk_bytes_per_s", paging},
                    {"tasks_per_s", tasks},
                    {"fabric_bytes", agent.fabric_bytes()},
                    {"fabric_bytes_per_s", traffic}};
}

// With at most `lines` lines under its heading.
std::string table_within(Rows rows, std::size_t lines) {
  if (rows.size() - 1 <= lines) return format_table(rows);
  const std::size_t hidden = rows.size() - lines;
  rows.resize(lines);
  return absl::StrCat(format_table(rows), "and ", hidden, " more\n");
}

// The text takes at most `lines` lines, if they can hold the headings and a little more.
Report describe(const Sample& before, const Sample& now, std::size_t lines) {
  const double seconds = std::max(std::chrono::duration<double>(now.time - before.time).count(), 1e-9);
  Rows jobs = {{"JOB", "NAME", "STATE", "PROGRESS", "TIME", "LEFT", "GFLOP/S"}};
  Rows agents = {{"AGENT", "HOST", "CORES", "LOAD", "MEMORY", "FABRIC", "DISK"}};
  const v1::Cluster& cluster = now.cluster;
  const std::string state = absl::AsciiStrToLower(v1::Cluster::State_Name(cluster.state()));
  const auto agent_json = [&](const v1::Agent& agent) { return add_agent(agent, before, seconds, agents); };
  Report report{{{"state", state},
                 {"recoveries", cluster.recoveries()},
                 {"interval", seconds},
                 {"jobs", Json::list(now.jobs, [&](const v1::Job& job) { return add_job(job, jobs); })},
                 {"agents", Json::list(cluster.agents(), agent_json)}}};

  constexpr std::size_t kHeadingLines = 5;
  std::string paging;
  if (const auto job =
          std::ranges::find_if(now.jobs, [](const v1::Job& j) { return j.has_paging() && !is_final(j); });
      job != now.jobs.end())
    paging = absl::StrCat("Job ", job->id(), " pages: ", paging_cost(job->paging()), ".\n");
  const std::size_t room = std::max(lines, kHeadingLines + 5) - kHeadingLines - (paging.empty() ? 0 : 1);
  const std::size_t for_jobs = std::min(jobs.size() - 1, room - std::min(agents.size() - 1, room / 2));
  report.text =
      absl::StrCat(plain_text(absl::StrCat(
                       "The cluster at ", cluster.address(), " is ", state,
                       cluster.recoveries() > 0 ? ", regrouped " + counted(cluster.recoveries(), "time") : "",
                       cluster.has_error() ? ": " + cluster.error().message() : "", ".")),
                   "\n\n", now.jobs.empty() ? "No jobs.\n" : table_within(jobs, for_jobs), paging, "\n",
                   table_within(agents, room - for_jobs));
  return report;
}

void refresh_until_quit(const Client& client, std::chrono::duration<double> interval) {
  Sample before = Sample::take(client);
  Sample now = before;
  const FullScreen screen;
  // Load is a difference, so the first frame has none, and the second comes early.
  for (std::chrono::duration<double> pause(kShortestInterval);; pause = interval) {
    std::string text = describe(before, now, screen.rows()).text;
    screen.draw(text.insert(text.find('\n'), " Press q to quit."));
    if (!screen.wait(pause)) return;
    try {
      before = std::exchange(now, Sample::take(client));
    } catch (const Failure&) {
      if (interruption().stop_requested()) return;
      throw;
    }
  }
}

Report top(const Arguments& arguments) {
  const std::chrono::duration<double> interval(arguments.number("--interval").value_or(1));
  if (interval.count() < kShortestInterval || interval.count() > kLongestInterval) {
    throw bad_input("--interval must be from ", kShortestInterval, " to ", kLongestInterval, " seconds");
  }
  const Session session = Session::connect(arguments);
  const Client client = session.client();
  if (!arguments.has("--json") && !arguments.has("--once") && FullScreen::available()) {
    refresh_until_quit(client, interval);
    return {.printed = true};
  }
  const Sample before{session.cluster(), Clock::now()};
  pause_for(std::chrono::duration_cast<std::chrono::milliseconds>(interval));
  return describe(before, Sample::take(client), std::numeric_limits<std::size_t>::max());
}

}  // namespace

Command top_command() {
  return {"top",
          "Watch the jobs, and each agent's load, memory and traffic.",
          {{"--interval", "SECONDS",
            "How often to refresh, and what load and traffic are averaged over. Default: 1."},
           {"--once", "", "Print one snapshot, as with --json or when stdout is no terminal."}},
          {"top", "top --once --interval 5", "top --json"},
          top};
}

}  // namespace tileyard
