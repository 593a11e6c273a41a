// All jobs that are unfinished or retained.
#pragma once

#include <tileyard/v1/tileyard.pb.h>

#include "daemon/arrays/leases.h"
#include "daemon/arrays/named_arrays.h"
#include "daemon/durability/cluster_files.h"
#include "daemon/durability/cluster_record.h"
#include "daemon/durability/journal_writer.h"
#include "daemon/execution/execution.h"
#include "daemon/jobs/job_run.h"
#include "daemon/jobs/replies.h"
#include "daemon/journal/changes.h"
#include "daemon/membership/membership.h"
#include "daemon/settings/settings.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// A call that holds one sees its end, even if retention has forgotten the job meanwhile.
struct Job {
  // Without results; `seconds` is set only at the end.
  v1::Job description;
  Replies::Results results;
  std::string request_id;
  std::string lease;
  std::chrono::steady_clock::time_point submitted = std::chrono::steady_clock::now();
  bool traced = false;
  std::shared_ptr<const Trace> trace;  // at the end, and until it makes way for newer ones
  std::size_t bytes = 0;               // of its workflow while it is unfinished, and then of its results
  stored::Files snapshot;              // its last, if it failed for want of an input
  Handle snapshot_kept;
  Signal changed;
  std::unique_ptr<Waker> waker;
  std::unique_ptr<JobRun> run;            // null once it is finished
  std::optional<JournalWriter::Row> row;  // of its request, and then of its result

  bool finished() const { return run == nullptr; }
  v1::Job describe(bool with_results) const;
  // For a call that would otherwise wait for ever.
  absl::Status check_not_paused() const;
  // `why` continues "job 7 was cancelled".
  void cancel(std::string_view why) const;
};

// Accepts jobs, advances each when it is woken, and retains the latest results. Owned by the strand.
class Jobs {
 public:
  using ById = std::map<std::int64_t, std::shared_ptr<Job>>;

  struct Uses {
    Strand& strand;
    const Settings& settings;
    JournalWriter& journal;
    ClusterRecord& record;
    ClusterFiles& cluster_files;
    const Membership& membership;
    const Leases& leases;
    NamedArrays& arrays;
  };

  Jobs(const Uses& uses, JobRun::Uses for_runs) : uses_(uses), for_runs_(std::move(for_runs)) {}

  // Takes over those of an earlier daemon.
  void restore(const JournalContents& contents, const NamedArrays::Versions& versions);

  // The job that has this request id, if any.
  std::shared_ptr<Job> retried(const v1::SubmitJobRequest& request) const;
  // A refusal changes nothing.
  absl::StatusOr<std::shared_ptr<Job>> submit(v1::SubmitJobRequest request, bool streamed);
  absl::StatusOr<std::shared_ptr<Job>> find(std::int64_t id) const;
  const ById& all() const { return jobs_; }
  const ById& unfinished() const { return unfinished_; }
  // How many have ever ended in this state.
  std::int64_t ended(v1::Job::State state) const { return ended_.at(state); }

  // With the paused jobs that it would have to wait for.
  void resume(std::int64_t id);
  void cancel_leased(const std::string& lease);
  // Has every job look at the cluster, whose state has changed.
  void wake_all();

 private:
  absl::Status check_request(const v1::SubmitJobRequest& request, std::size_t bytes) const;
  Wake prepare(Job& job);
  void enlist(const std::shared_ptr<Job>& job);
  void advance(Job& job);
  void finish(Job& job, const absl::Status& outcome);
  void retain(Job& job);

  const Uses uses_;
  const JobRun::Uses for_runs_;
  ById jobs_;
  ById unfinished_;
  absl::flat_hash_map<std::string, std::int64_t> by_request_;
  std::deque<std::int64_t> retained_;  // in the order in which they ended
  std::deque<std::int64_t> traced_;    // those of them that have a trace
  std::size_t unfinished_bytes_ = 0;
  std::size_t retained_bytes_ = 0;
  std::size_t trace_bytes_ = 0;
  std::array<std::int64_t, v1::Job::State_ARRAYSIZE> ended_{};
};

}  // namespace tileyard
