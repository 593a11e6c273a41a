// jobs, wait, cancel and steer.

#include "client/cli/commands/groups.h"
#include "client/cli/jobs/job_runner.h"
#include "client/cli/reports/job_report.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/terminal/interruption.h"
#include "core/utf8.h"

namespace tileyard {
namespace {

std::int64_t job_id(const Arguments& arguments) { return arguments.integer("ID", 0).value_or(0); }

Report jobs(const Arguments& arguments) {
  const std::int64_t id = job_id(arguments);
  const Session session = Session::connect(arguments);
  if (arguments.has("ID")) return describe_job(must(session.client().get_job(id)));
  v1::ListJobsRequest request;
  if (arguments.has("--active")) {
    request.add_states(v1::Job::QUEUED);
    request.add_states(v1::Job::RUNNING);
    request.add_states(v1::Job::PAUSED);
  }
  const std::vector<v1::Job> all = must(session.client().list_jobs(request));
  std::vector<std::vector<std::string>> rows = {{"JOB", "STATE", "PRIORITY", "NAME", "PROGRESS"}};
  for (const v1::Job& job : all) {
    rows.push_back({absl::StrCat(job.id()), state_text(job), absl::StrCat(job.priority()), job.name(),
                    progress_text(job)});
  }
  return {{{"jobs", Json::list(all, job_json)}}, all.empty() ? "" : format_table(rows)};
}

Report wait(const Arguments& arguments) {
  const std::int64_t id = job_id(arguments);
  const Session session = Session::connect(arguments);
  const absl::StatusOr<v1::Job> job = follow_job(session, must(session.client().get_job(id)));
  if (!job.ok() && interruption().stop_requested()) {
    throw Failure(
        Exit::job_failed, "cancelled",
        absl::StrCat("job ", id, " goes on without this command; 'tileyard cancel ", id, "' stops it"));
  }
  must(job.status());
  conclude_job(*job);
  return describe_job(*job);
}

Report cancel(const Arguments& arguments) {
  const std::int64_t id = job_id(arguments);
  const v1::Job job = cancel_and_wait(Session::connect(arguments), id);
  std::string outcome = " had already " + state_text(job);
  if (job.state() == v1::Job::CANCELLED) outcome = " is cancelled";
  if (!is_final(job)) outcome = " ends when its running tasks do";
  return {job_json(job), absl::StrCat("Job ", id, outcome, ".\n")};
}

Report steer(const Arguments& arguments) {
  const std::int64_t id = job_id(arguments);
  std::map<std::string, std::string> params;
  for (const char* name : {"CHANGE", "--set"}) {
    for (const std::string& change : arguments.all(name)) {
      const std::size_t equals = change.find('=');
      if (equals == 0 || equals == std::string::npos) throw bad_input("'", change, "' is not NAME=VALUE");
      params[valid_utf8(change.substr(0, equals))] = valid_utf8(change.substr(equals + 1));
    }
  }
  if (params.empty()) throw bad_input("say what to change, as in: tileyard steer ", id, " tol=1e-8");
  const std::int64_t iteration = must(Session::connect(arguments).client().steer_job(id, params));
  return {{{"job", id}, {"iteration", iteration}},
          absl::StrCat("Job ", id, " uses the new values from iteration ", iteration,
                       ", if it gets that far.\n")};
}

}  // namespace

CommandGroup job_commands() {
  const Option id{"ID", "", "The job's number.", Option::required};
  return {"Jobs",
          {{"jobs",
            "List jobs, or show one job's progress and scalars.",
            {{"ID", "", "A job's number."}, {"--active", "", "Only those that have not ended."}},
            {"jobs", "jobs 7 --json"},
            jobs},
           {"wait", "Wait for a job to end, and exit as it did.", {id}, {"wait 7"}, wait},
           {"cancel", "Stop a job.", {id}, {"cancel 7"}, cancel},
           {"steer",
            "Change parameters of a running job.",
            {id,
             {"CHANGE", "", "NAME=VALUE, for one of the workflow's params.", Option::repeated},
             {"--set", "NAME=VALUE", "The same, as submit takes it.", Option::repeated}},
            {"steer 7 tol=1e-8 omega=1.5"},
            steer}}};
}

}  // namespace tileyard
