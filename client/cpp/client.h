// The C++ client of the `tileyard.v1` API. proto/tileyard/v1/tileyard.proto says what each call does.
#pragma once

#include <absl/status/statusor.h>
#include <tileyard/v1/tileyard.pb.h>

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "client/cpp/errors.h"
#include "core/cluster_directory.h"

namespace tileyard {

class Connection;

// A cheap handle: copies share one connection, and any thread may call. A call that a restart of the daemon
// or a recovery breaks is made again, for a bounded time and only while the cluster may come back;
// docs/recovery.md has the times. `error_of` gives the details of a failed status. A job that fails is a Job
// with an `error`, not a failed call.
class Client {
 public:
  using Labels = std::map<std::string, std::string>;
  // Fills in the next message of a stream, which arrives empty, or returns false at the end. A failure
  // abandons the call, which then changes nothing and returns that failure.
  template <class Message>
  using Source = std::function<absl::StatusOr<bool>(Message&)>;
  // Takes the next message of a stream. A failure abandons the call, which then returns it.
  template <class Message>
  using Sink = std::function<absl::Status(const Message&)>;
  // Takes a source or a sink back to its beginning. Without one, a transfer that has begun is not repeated.
  using Rewind = std::function<absl::Status()>;

  static constexpr std::chrono::seconds kDefaultPatience{10};

  // Neither of these talks to the daemon yet. The directory tells whether a dead daemon will come back.
  explicit Client(const ClusterAccess& access, std::chrono::seconds patience = kDefaultPatience,
                  const std::string& cluster_directory = "");
  static absl::StatusOr<Client> open(const std::string& cluster_directory,
                                     std::chrono::seconds patience = kDefaultPatience);

  // A copy whose calls end with kCancelled once a stop is requested. Jobs already submitted go on.
  Client until(std::stop_token stop) const;

  // With `wait`, returns once the cluster is no longer starting or recovering. After the first answer, any
  // other cluster at this address refuses this client.
  absl::StatusOr<v1::Cluster> get_cluster(bool wait = false) const;
  // With its `risk`.
  absl::StatusOr<v1::Cluster> assess_cluster() const;
  absl::Status stop_cluster(const v1::StopClusterRequest& request) const;
  absl::StatusOr<v1::Checkpoint> create_checkpoint() const;
  // Returns once the agent has left. It is never repeated, since the id may have passed to another agent.
  absl::StatusOr<v1::Cluster> drain_agent(std::int32_t id) const;
  absl::StatusOr<std::vector<v1::Function>> list_functions() const;

  // A request without an id gets a random one.
  absl::StatusOr<v1::Job> submit_job(const v1::SubmitJobRequest& request) const;
  absl::StatusOr<v1::Estimate> estimate_job(const v1::Workflow& workflow) const;
  // Runs the workflow's steps and then the batches, which are asked for only as fast as the agents take them.
  // Returns the job in its final state.
  absl::StatusOr<v1::Job> stream_job(const v1::SubmitJobRequest& request,
                                     const Source<v1::TaskBatch>& batches) const;
  absl::StatusOr<v1::Job> get_job(std::int64_t id) const;
  // Newest first, from all pages.
  absl::StatusOr<std::vector<v1::Job>> list_jobs(v1::ListJobsRequest request = {}) const;
  // The newest `count` of them, at most 1000.
  absl::StatusOr<std::vector<v1::Job>> newest_jobs(std::int32_t count,
                                                   v1::ListJobsRequest request = {}) const;
  // Shows each change to `changes`, and returns the final state.
  absl::StatusOr<v1::Job> watch_job(std::int64_t id, const Sink<v1::Job>& changes) const;
  // The job in its final state, or as it is when the timeout ends.
  absl::StatusOr<v1::Job> wait_job(std::int64_t id,
                                   std::optional<std::chrono::milliseconds> timeout = {}) const;
  absl::StatusOr<v1::Job> cancel_job(std::int64_t id) const;
  absl::StatusOr<v1::Job> resume_job(std::int64_t id) const;
  // Returns the first iteration that uses the new values.
  absl::StatusOr<std::int64_t> steer_job(std::int64_t id,
                                         const std::map<std::string, std::string>& params) const;
  absl::Status get_trace(std::int64_t id, const Sink<v1::TraceChunk>& chunks) const;

  // `array` has the name and the layout. `parts` fills in `block` or `entries`, about 1 MiB at a time.
  absl::StatusOr<v1::Array> upload_array(const v1::Array& array, const Source<v1::UploadArrayRequest>& parts,
                                         const Rewind& rewind = {}) const;
  absl::Status download_array(const v1::DownloadArrayRequest& request,
                              const Sink<v1::DownloadArrayResponse>& parts, const Rewind& rewind = {}) const;
  // With `wait`, returns once the array is no longer pending.
  absl::StatusOr<v1::Array> get_array(const std::string& name, bool wait = false) const;
  // By name, from all pages.
  absl::StatusOr<std::vector<v1::Array>> list_arrays(const Labels& labels = {}) const;
  absl::Status delete_array(const std::string& name) const;

  // lease.h renews one for as long as it is needed.
  absl::StatusOr<v1::Lease> create_lease(std::chrono::seconds ttl) const;
  absl::Status renew_lease(const std::string& id) const;
  absl::Status delete_lease(const std::string& id) const;

 private:
  std::shared_ptr<Connection> connection_;
  std::stop_token stop_;
};

inline bool is_final(const v1::Job& job) {
  return job.state() == v1::Job::SUCCEEDED || job.state() == v1::Job::FAILED ||
         job.state() == v1::Job::CANCELLED;
}

}  // namespace tileyard
