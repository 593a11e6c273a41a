#include "client/cli/jobs/job_runner.h"

#include "client/cli/reports/array_report.h"
#include "client/cli/reports/job_report.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/terminal/interruption.h"
#include "client/cli/terminal/progress_bar.h"
#include "client/cli/transfers/transfer.h"
#include "core/utf8.h"

namespace tileyard {

Options submission_options() {
  return {{"--priority", "P", "From -10 to 10. Each step up doubles the job's share of the cores."},
          {"--trace", "", "Record each task and transfer of the job, for 'trace' and 'report'."},
          {"--no-paging", "", "Refuse a job that does not fit in memory, in place of paging it to disk."}};
}

v1::SubmitJobRequest submission_from(const Arguments& arguments) {
  v1::SubmitJobRequest request;
  request.set_priority(static_cast<std::int32_t>(arguments.integer("--priority", -10, 10).value_or(0)));
  request.set_no_paging(arguments.has("--no-paging"));
  request.set_trace(arguments.has("--trace"));
  return request;
}

absl::StatusOr<v1::Job> follow_job(const Session& session, const v1::Job& job) {
  if (is_final(job)) return job;
  bool told = false;
  const auto tell_of_paging = [&](const v1::Job& now) {
    if (now.has_paging() && now.has_start_time() && !std::exchange(told, true)) note(paging_notice(now));
  };
  tell_of_paging(job);
  ProgressBar bar(absl::StrCat("job ", job.id()));
  absl::StatusOr<v1::Job> last = session.client().watch_job(job.id(), [&](const v1::Job& now) {
    tell_of_paging(now);
    std::string detail = progress_text(now);
    if (const auto residual = now.scalars().find("residual"); residual != now.scalars().end()) {
      absl::StrAppend(&detail, ", residual ", scalar_text(residual->second));
    }
    bar.show(static_cast<double>(now.tasks()), static_cast<double>(now.total_tasks()), detail);
    return absl::OkStatus();
  });
  if (!absl::IsUnavailable(last.status())) return last;
  const auto why = read_trimmed_file(absl::StrCat(session.directory(), "/", kStoppedFile));
  return why.ok() ? absl::UnavailableError("the cluster has stopped: " + *why) : last;
}

v1::Job cancel_and_wait(const Session& session, std::int64_t id) {
  constexpr std::chrono::seconds kPatience{10};
  v1::Job job = must(session.steady_client().cancel_job(id));
  return is_final(job) ? job : must(session.steady_client().wait_job(id, kPatience));
}

v1::Job run_job(Session& session, v1::SubmitJobRequest request) {
  request.set_lease(session.lease());
  request.mutable_workflow()->set_name(valid_utf8(request.workflow().name()));
  pass_umask(*request.mutable_workflow());
  if (request.trace() && session.is_private()) {
    warn("the trace will go with the private cluster; run 'tileyard up' first to have it stay");
  }
  const v1::Job submitted = must(session.client().submit_job(request));
  absl::StatusOr<v1::Job> job = follow_job(session, submitted);
  if (!job.ok() && interruption().stop_requested() && !session.is_resumable())
    job = cancel_and_wait(session, submitted.id());
  must(job.status());
  if (!is_final(*job)) {
    Failure failure(Exit::job_failed, "cancelled",
                    absl::StrCat("job ", job->id(), " is cancelled, and ends when its running tasks do"));
    failure.context = job_json(*job);
    throw Failure(failure);
  }
  if (request.trace() && !session.is_private()) {
    note(absl::StrCat("to see the trace: tileyard report ", job->id(), " -o report.html"));
  }
  conclude_job(*job);
  return *std::move(job);
}

}  // namespace tileyard
