#pragma once

#include "daemon/arrays/named_arrays.h"
#include "daemon/durability/journal_writer.h"
#include "daemon/execution/execution.h"
#include "daemon/execution/steering.h"
#include "daemon/jobs/job_attempt.h"
#include "daemon/membership/membership.h"
#include "daemon/memory/disk_request.h"
#include "daemon/settings/settings.h"
#include "daemon/settings/warnings.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"
#include "daemon/submissions/accepted_job.h"
#include "daemon/submissions/checked_workflow.h"
#include "daemon/submissions/latest_snapshot.h"

namespace tileyard {

// An unfinished job. It makes one attempt at a time, and decides what follows one that cannot go on: the job
// starts over, from its snapshot if it has one; or it is paused; or it fails. Owned by the strand.
class JobRun {
 public:
  struct Uses {
    const Settings& settings;
    Warnings& warnings;
    const JournalWriter& journal;
    Membership& membership;
    AcceptedJob::Uses job;
    JobAttempt::Uses attempt;
  };

  // Promises the job's effects. `description` is kept up to date. It and `uses` must outlive this. `wake`
  // asks for `advance`.
  JobRun(const Uses& uses, CheckedWorkflow workflow, bool trace, v1::Job& description, const Wake& wake);
  // Takes over a job of an earlier daemon.
  JobRun(const Uses& uses, const stored::Request& request, stored::Progress progress,
         const NamedArrays::Versions& versions, v1::Job& description, const Wake& wake);
  void record(stored::Request& request) const;

  // Goes as far as it can. Once it returns the job's outcome, its arrays are settled: destroy it then.
  std::optional<absl::Status> advance();
  // A job on the agents ends once they are quiet; any other at the next `advance`.
  void stop(const absl::Status& reason);

  // A job that an earlier cluster has left may be paused. It then goes no further until it is resumed.
  bool paused() const { return job_.record.get().paused(); }
  void resume();
  // The paused jobs that it would have to wait for.
  std::set<std::int64_t> paused_ahead() const {
    return job_.arrays.inputs().paused_holders(job_.arrays.exclusive());
  }
  // Whether a change to one of its files can no longer go unnoticed.
  bool knows_files() const { return job_.inherited || job_.files.known(); }

  // A streamed job takes one batch at a time, which waits here until the agents have room.
  bool wants_batch() const { return job_.stream->feed().has_room(); }
  void feed(internal::Batch batch);
  // True, once, if its stream broke with an earlier daemon. The caller then feeds it from the first batch.
  bool take_over_stream() { return job_.stream && job_.stream->take_over(); }

  // True while it is queued for no longer than an agent takes to size it, or than it takes to restart.
  bool starting() const;
  absl::Status steer(const std::shared_ptr<SteeringOrder>& order);
  // After the outcome.
  Trace take_trace();

  // The epoch is over.
  void leave_agents();
  // For a restarted daemon: whether the job is on the agents, whether it can go on there, and that it does.
  bool placed() const { return job_.record.get().has_placement(); }
  bool can_go_on(const internal::JobStanding& standing) const;
  void go_on(const internal::JobStanding& standing) { attempt_->take_over(standing); }
  // The job fails with `error` if it has crashed an agent in another epoch too.
  void note_crash(std::int64_t epoch, const absl::Status& error);

  bool running() const { return attempt_->phase() == JobAttempt::Phase::running; }
  // Needs `running`. Returns SaveJob's `base`.
  std::int64_t begin_snapshot();
  // With the request that wrote the snapshot, or null if there is none.
  void end_snapshot(const DiskRequest* request);
  const LatestSnapshot& snapshot() const { return job_.snapshot; }

  // The name of an input that it may be writing, and that neither is in its snapshot nor can be rebuilt; or
  // empty.
  std::string input_at_risk() const {
    return placed() ? job_.arrays.input_at_risk(job_.snapshot.storages()) : "";
  }
  // Whether it is streamed, and the spool lacks some of its tasks.
  bool stream_at_risk() const { return job_.stream && job_.stream->at_risk(); }
  // How long it has run since its snapshot, or since its start.
  Seconds time_at_risk() const { return running() ? job_.snapshot.age() : Seconds{0}; }

 private:
  // These three give the error that the job fails with, or OK if it lives on.
  absl::Status react_to(const JobAttempt::Outcome& outcome);
  absl::Status react_to_refusal(const absl::Status& refusal);
  absl::Status react_to_shortage(const absl::Status& shortage);

  void start_over();
  void run_again(std::string_view news);
  void drop_snapshot(std::string_view why);
  void pause(std::string_view why);
  void show_paused();
  absl::Status fail(const absl::Status& cause);
  void await_client(bool can_return);

  const Uses& uses_;
  AcceptedJob job_;
  std::unique_ptr<JobAttempt> attempt_;  // never null
};

}  // namespace tileyard
