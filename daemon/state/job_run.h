// An unfinished job: it waits for its inputs, is surveyed, waits for memory, runs, and hands over its
// outputs. When an epoch ends it goes back to the first of these, and later on from its snapshot if it has
// one.
#pragma once

#include "daemon/state/batch_feed.h"
#include "daemon/state/job_files.h"
#include "daemon/state/job_size.h"
#include "daemon/state/replies.h"
#include "daemon/state/survey.h"

namespace tileyard {

// A workflow that has passed every check that needs no agent.
struct CheckedWorkflow {
  std::unique_ptr<internal::Submission> submission;  // without a job or inputs yet
  std::unique_ptr<Program> program;                  // null if it was restored
  Inputs inputs;

  static absl::StatusOr<CheckedWorkflow> check(const Resources& resources, v1::Workflow workflow,
                                               bool streamed);
  static CheckedWorkflow restore(const stored::Request& request, const Catalogue::Versions& versions);
};

// Owned by the strand.
class JobRun {
 public:
  // Promises the job's effects. `description` is kept up to date, and must outlive this; `wake` asks for
  // `advance`.
  JobRun(Resources& resources, CheckedWorkflow workflow, bool trace, v1::Job& description, Wake wake);
  // Takes over a job of an earlier daemon.
  JobRun(Resources& resources, const stored::Request& request, stored::Progress progress,
         const Catalogue::Versions& versions, v1::Job& description, Wake wake);
  void record(stored::Request& request) const;

  // Goes as far as it can. Once it returns the job's outcome, the catalogue is settled: destroy it then.
  std::optional<absl::Status> advance();
  // A job on the agents ends once they are quiet; any other at the next `advance`.
  void stop(const absl::Status& reason);

  // A job that an earlier cluster has left may be paused. It then goes no further until it is resumed.
  bool paused() const { return progress_.paused(); }
  void resume();
  // The paused jobs that it would have to wait for.
  std::set<std::int64_t> paused_ahead() const {
    return workflow_.inputs.paused_holders(effects_.exclusive());
  }
  // Whether a change to one of its files can no longer go unnoticed.
  bool knows_files() const { return paused() || files_->known(); }

  // A streamed job takes one batch at a time, which waits here until the agents have room.
  bool wants_batch() const { return feed_->has_room(); }
  void feed(internal::Batch batch);
  // True, once, if its stream broke with an earlier daemon. The caller then feeds it from the first batch.
  bool take_over_stream() { return static_cast<bool>(std::exchange(awaiting_client_, {})); }

  // True while it is queued for no longer than an agent takes to size it, or than it takes to restart.
  bool starting() const;
  absl::Status steer(const std::shared_ptr<SteeringOrder>& order);
  // After the outcome.
  Trace take_trace() { return execution_ ? execution_->take_trace() : Trace{}; }

  // The epoch is over.
  void leave_agents();
  // For a restarted daemon: whether the job is on the agents, whether it can go on there, and that it does.
  bool placed() const { return progress_.has_placement(); }
  bool can_go_on(const internal::JobStanding& standing) const;
  void go_on(const internal::JobStanding& standing);
  // The job fails with `error` if it has crashed an agent in another epoch too.
  void note_crash(std::int64_t epoch, const absl::Status& error);

  bool running() const { return phase_ == Phase::running; }
  // Needs `running`. Returns SaveJob's `base`.
  std::int64_t begin_snapshot();
  // With the request that wrote the snapshot, or null if there is none.
  void end_snapshot(const DiskRequest* request);
  // The one that it can go on from. It is empty if there is none.
  const stored::Snapshot& snapshot() const;
  // The files of its last, even if that is stale.
  const stored::Files& snapshot_files() const { return progress_.snapshot().files(); }
  // The name of an input that it may be writing, and that is neither in its snapshot nor can be rebuilt; or
  // empty.
  std::string input_at_risk() const;
  // Whether it is streamed, and the spool lacks some of its tasks.
  bool stream_at_risk() const { return feed_ && (progress_.batches() == 0 || !feed_->file()->status().ok()); }
  // How long it has run since that snapshot, or since its start.
  Seconds time_at_risk() const { return running() ? resources_.strand.now() - safe_since_ : Seconds{0}; }

 private:
  enum class Phase : std::uint8_t { inputs, rebuild, survey, memory, loading, running, replies, done };
  // A job that outgrows its survey is run once more, after all idle arrays have been spilled.
  enum class Room : std::uint8_t { surveyed, wanted, made };

  // Each returns whether its phase is over, having begun the next.
  absl::StatusOr<bool> step();
  absl::StatusOr<bool> await_inputs();
  absl::StatusOr<bool> await_rebuild();
  absl::StatusOr<bool> await_survey();
  absl::StatusOr<bool> await_memory();
  absl::StatusOr<bool> await_loading();
  absl::StatusOr<bool> await_agents();
  absl::StatusOr<bool> take_outputs(absl::Status verdict);
  absl::Status succeed();
  bool feed_agents();
  bool may_try_with_more_room(const absl::Status& verdict) const;
  bool has_made_room();
  bool may_replace_files();
  absl::Status check_outputs() const;
  const v1::Workflow& workflow() const { return workflow_.submission->workflow(); }

  // In job_run_history.cc.
  void open_history();
  void await_client(bool can_return);
  void begin_execution();
  void mark_writing(bool running);
  std::set<std::uint64_t> written() const;
  std::set<std::uint64_t> in_snapshot() const;
  void leave_recipe();

  // In job_run_setbacks.cc. Those that return a StatusOr stand for a phase's outcome.
  void start_over();
  std::set<std::uint64_t> undo_writes();
  bool pause(const std::string& why);
  void mark_paused();
  bool drop_snapshot(std::string_view why);
  absl::StatusOr<bool> refused(const absl::Status& refusal);
  absl::StatusOr<bool> does_not_fit(const absl::Status& shortage);
  absl::Status fail(const absl::Status& status);

  Resources& resources_;
  v1::Job& description_;
  Wake wake_;
  bool trace_;
  Seconds submitted_;
  Phase phase_ = Phase::inputs;
  Room room_ = Room::surveyed;
  absl::Status stop_reason_;
  Handle work_;
  CheckedWorkflow workflow_;
  Effects effects_;
  stored::Progress progress_;
  std::optional<Ledger::Row> row_;  // of `progress_`
  std::unique_ptr<JobFiles> files_;
  bool inherited_ = false;  // from an earlier cluster
  Handle snapshot_files_;
  bool snapshot_inherited_ = false;
  Seconds safe_since_{0};
  std::int64_t snapshot_base_ = 0;
  Handle writing_;
  std::shared_ptr<RebuildOrder> rebuild_;
  std::shared_ptr<CheckpointOrder> checkpoint_;  // of the arrays that come from files that it replaces
  std::unique_ptr<Survey> survey_;
  JobSize size_;
  std::unique_ptr<Residence> residence_;
  std::unique_ptr<Admission::Claim> claim_;
  Handle reserved_;  // in place of the claim that an earlier daemon granted
  std::unique_ptr<Execution> execution_;
  std::optional<BatchFeed> feed_;
  Handle awaiting_client_;  // whose stream broke with an earlier daemon
  Outputs outputs_;
  absl::Status unwritten_;  // why the files of the outputs could not be written
  std::unique_ptr<Replies> replies_;
};

}  // namespace tileyard
