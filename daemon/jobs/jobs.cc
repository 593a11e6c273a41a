#include "daemon/jobs/jobs.h"

#include "core/byte_count.h"
#include "daemon/calls/failure.h"
#include "daemon/calls/labels.h"
#include "daemon/calls/limits.h"
#include "daemon/jobs/unwritten.h"
#include "daemon/strand/clocks.h"
#include "daemon/submissions/checked_workflow.h"

namespace tileyard {
namespace {

constexpr std::size_t kMaxWorkflowNameBytes = 4096;

double seconds_since(std::chrono::steady_clock::time_point start) {
  return Seconds(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

v1::Job Job::describe(bool with_results) const {
  v1::Job job = description;
  if (!finished()) job.set_seconds(seconds_since(submitted));
  if (with_results) *job.mutable_results() = results;
  return job;
}

absl::Status Job::check_not_paused() const {
  if (finished() || !run->paused()) return absl::OkStatus();
  return failure(v1::Error::WRONG_STATE, "job ", description.id(), " is paused, and waits for ",
                 description.waiting_for());
}

void Job::cancel(std::string_view why) const {
  if (run) run->stop(failure(v1::Error::CANCELLED, "job ", description.id(), " was cancelled", why));
}

std::shared_ptr<Job> Jobs::retried(const v1::SubmitJobRequest& request) const {
  const auto found = by_request_.find(request.request_id());
  return found == by_request_.end() ? nullptr : jobs_.at(found->second);
}

absl::Status Jobs::check_request(const v1::SubmitJobRequest& request, std::size_t bytes) const {
  if (request.priority() < -kMaxPriority || request.priority() > kMaxPriority) {
    return bad_input("a priority goes from ", -kMaxPriority, " to ", kMaxPriority, ", not ",
                     request.priority());
  }
  if (request.request_id().size() > kMaxNameBytes)
    return bad_input("a request id has at most ", kMaxNameBytes, " bytes");
  if (request.workflow().name().size() > kMaxWorkflowNameBytes) {
    return bad_input("a workflow's name has at most ", kMaxWorkflowNameBytes, " bytes");
  }
  if (unfinished_.size() >= kMaxUnfinishedJobs || unfinished_bytes_ + bytes > kMaxUnfinishedJobBytes) {
    v1::Error full;
    full.set_reason(v1::Error::LIMIT_EXCEEDED);
    full.set_cause(v1::Error::QUEUE_FULL);
    full.set_message(absl::StrCat("the queue is full, at ", kMaxUnfinishedJobs, " jobs or ",
                                  format_bytes(kMaxUnfinishedJobBytes),
                                  " of workflows: wait for some to finish"));
    return as_status(std::move(full));
  }
  absl::Status status = check_labels(request.labels());
  status.Update(uses_.journal.health());
  status.Update(uses_.leases.check_alive(request.lease()));
  return status;
}

absl::StatusOr<std::shared_ptr<Job>> Jobs::submit(v1::SubmitJobRequest request, bool streamed) {
  if (auto earlier = retried(request)) return earlier;
  const std::size_t bytes = request.workflow().ByteSizeLong();
  if (absl::Status status = check_request(request, bytes); !status.ok()) return status;
  auto workflow = CheckedWorkflow::check(uses_.membership, uses_.arrays,
                                         std::move(*request.mutable_workflow()), streamed);
  if (!workflow.ok()) return workflow.status();

  auto job = std::make_shared<Job>();
  v1::Job& description = job->description;
  description.set_id(uses_.record.next_number());
  description.set_name(workflow->submission->workflow().name());
  description.set_state(v1::Job::QUEUED);
  description.set_priority(request.priority());
  description.set_no_paging(request.no_paging());
  description.set_agents(uses_.membership.agent_count());
  *description.mutable_labels() = std::move(*request.mutable_labels());
  *description.mutable_create_time() = wall_time();
  job->request_id = request.request_id();
  job->lease = request.lease();
  job->traced = request.trace();
  job->bytes = bytes;
  job->run =
      std::make_unique<JobRun>(for_runs_, *std::move(workflow), job->traced, description, prepare(*job));
  enlist(job);
  return job;
}

Wake Jobs::prepare(Job& job) {
  job.waker = std::make_unique<Waker>(uses_.strand, [this, &job] { advance(job); });
  return job.waker->wake();
}

void Jobs::enlist(const std::shared_ptr<Job>& job) {
  const std::int64_t id = job->description.id();
  jobs_.emplace(id, job);
  if (!job->request_id.empty()) by_request_.emplace(job->request_id, id);
  if (job->finished()) return retain(*job);
  unfinished_.emplace(id, job);
  unfinished_bytes_ += job->bytes;
  job->row.emplace(uses_.journal, "request", id, [&from = *job, queued = job->description](stored::Row& row) {
    stored::Request& request = *row.mutable_request();
    *request.mutable_description() = queued;
    request.set_request_id(from.request_id);
    request.set_lease(from.lease);
    request.set_trace(from.traced);
    from.run->record(request);
  });
}

void Jobs::restore(const JournalContents& contents, const NamedArrays::Versions& versions) {
  std::vector<std::shared_ptr<Job>> ended;
  for_each_row(contents, stored::Row::kResult, [&](const stored::Row& row) {
    Job& job = *ended.emplace_back(std::make_shared<Job>());
    job.description = row.result().job();
    if (uses_.settings.start != Settings::Start::restart) keep_unfetched(uses_.arrays, job.description);
    job.bytes = job.description.ByteSizeLong();
    job.results.swap(*job.description.mutable_results());
    job.request_id = row.result().request_id();
    job.traced = row.result().trace();
    job.snapshot = row.result().snapshot();
  });
  std::ranges::sort(ended, {}, [](const auto& job) { return seconds_of(job->description.end_time()); });
  for (const auto& job : ended) enlist(job);

  std::map<std::int64_t, const stored::Request*> requests;
  std::map<std::int64_t, const stored::Progress*> progress;
  for (const auto& [key, row] : contents) {
    if (row.has_request()) requests[row.request().description().id()] = &row.request();
    if (row.has_progress()) progress[row.progress().job()] = &row.progress();
  }
  for (const auto& [id, request] : requests) {
    auto job = std::make_shared<Job>();
    job->description = request->description();
    job->request_id = request->request_id();
    job->traced = request->trace();
    job->bytes = request->workflow().ByteSizeLong();
    job->submitted -= std::chrono::duration_cast<std::chrono::nanoseconds>(
        Seconds(seconds_of(wall_time()) - seconds_of(job->description.create_time())));
    // The client that held the lease has gone with the last allocation.
    const bool resumed = uses_.settings.start != Settings::Start::restart;
    if (!resumed) job->lease = request->lease();
    job->run = std::make_unique<JobRun>(for_runs_, *request, *progress.at(id), versions, job->description,
                                        prepare(*job));
    enlist(job);
    if (resumed && !request->lease().empty()) job->row->touch();
  }
}

absl::StatusOr<std::shared_ptr<Job>> Jobs::find(std::int64_t id) const {
  if (const auto found = jobs_.find(id); found != jobs_.end()) return found->second;
  const bool forgotten = id > 0 && !jobs_.empty() && id < jobs_.rbegin()->first;
  return failure(v1::Error::NOT_FOUND, "there is no job ", id,
                 forgotten ? ", or it is too old to be retained" : "");
}

void Jobs::resume(std::int64_t id) {
  for (std::set<std::int64_t> due{id}; !due.empty();) {
    JobRun& run = *unfinished_.at(due.extract(due.begin()).value())->run;
    run.resume();
    due.merge(run.paused_ahead());
  }
}

void Jobs::cancel_leased(const std::string& lease) {
  for (const auto& [id, job] : unfinished_) {
    if (job->lease == lease) job->cancel(", because its lease ended");
  }
}

void Jobs::wake_all() {
  for (const auto& [id, job] : unfinished_) (*job->waker)();
}

void Jobs::advance(Job& job) {
  // Before the job's arrays are settled, so that its own watchers hear first.
  job.changed.notify();
  if (const auto outcome = job.run->advance()) finish(job, *outcome);
}

void Jobs::finish(Job& job, const absl::Status& outcome) {
  v1::Job& description = job.description;
  description.set_state(v1::Job::SUCCEEDED);
  if (!outcome.ok()) {
    v1::Error& error = *description.mutable_error();
    error = as_error(outcome);
    if (error.reason() == v1::Error::DATA_LOST && !job.run->snapshot().files().names().empty()) {
      job.snapshot = job.run->snapshot().files();
      error.set_message(absl::StrCat(error.message(), "; its snapshot stays, in ",
                                     uses_.cluster_files.paths_of(job.snapshot).Get(0),
                                     " and the files beside it"));
    }
    const bool cancelled = error.reason() == v1::Error::CANCELLED && error.job() == description.id();
    description.set_state(cancelled ? v1::Job::CANCELLED : v1::Job::FAILED);
    uses_.settings.log(absl::StrCat("job ", description.id(), " did not succeed: ", error.message()));
  }
  description.clear_waiting_for();
  description.set_seconds(seconds_since(job.submitted));
  *description.mutable_end_time() = wall_time();
  ++ended_.at(description.state());
  if (job.traced) job.trace = std::make_shared<Trace>(job.run->take_trace());
  job.run = nullptr;
  job.waker = nullptr;
  unfinished_bytes_ -= job.bytes;
  job.bytes = description.ByteSizeLong();
  job.results.swap(*description.mutable_results());
  unfinished_.erase(description.id());
  retain(job);
}

void Jobs::retain(Job& job) {
  job.row.emplace(uses_.journal, "result", job.description.id(), [&job](stored::Row& row) {
    *row.mutable_result()->mutable_job() = job.describe(true);
    row.mutable_result()->set_request_id(job.request_id);
    row.mutable_result()->set_trace(job.traced);
    if (!job.snapshot.names().empty()) *row.mutable_result()->mutable_snapshot() = job.snapshot;
  });
  if (!job.snapshot.names().empty()) job.snapshot_kept = uses_.cluster_files.keep(job.snapshot);
  retained_.push_back(job.description.id());
  retained_bytes_ += job.bytes;
  if (job.trace) {
    traced_.push_back(job.description.id());
    trace_bytes_ += job.trace->bytes;
  }
  const auto drop_oldest_trace = [&] {
    trace_bytes_ -= std::exchange(jobs_.at(traced_.front())->trace, nullptr)->bytes;
    traced_.pop_front();
  };
  while (trace_bytes_ > kMaxTraceBytes) drop_oldest_trace();
  while (retained_.size() > kMaxRetainedJobs ||
         (retained_bytes_ > kMaxRetainedJobBytes && retained_.size() > 1)) {
    const auto oldest = jobs_.find(retained_.front());
    if (oldest->second->trace) drop_oldest_trace();
    retained_bytes_ -= oldest->second->bytes;
    by_request_.erase(oldest->second->request_id);
    oldest->second->row.reset();
    oldest->second->snapshot_kept = {};
    jobs_.erase(oldest);
    retained_.pop_front();
  }
}

}  // namespace tileyard
