// Has the agents write a running job to disk: pauses all, learns how far each is, and names the furthest
// position.
#pragma once

#include "daemon/durability/cluster_files.h"
#include "daemon/jobs/jobs.h"
#include "daemon/membership/agent_links.h"
#include "daemon/memory/disk_request.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// Destroy it only when it is done, or with its epoch, and then before the job leaves the agents. Owned by the
// strand.
class JobSnapshot : private JobListener {
 public:
  // `job` is running. `wake` follows when it is done.
  JobSnapshot(AgentLinks& links, ClusterFiles& cluster_files, std::shared_ptr<Job> job, Wake wake)
      : links_(links),
        cluster_files_(cluster_files),
        job_(std::move(job)),
        wake_(std::move(wake)),
        base_(job_->run->begin_snapshot()),
        answers_due_(links.agents()),
        listening_(links.listen(job_->description.id(), *this, AgentLinks::Topic::pause)) {
    internal::DaemonMessage message;
    message.mutable_pause()->set_job(job_->description.id());
    links_.broadcast(message);
  }
  JobSnapshot(const JobSnapshot&) = delete;
  JobSnapshot& operator=(const JobSnapshot&) = delete;
  ~JobSnapshot() override {
    if (!job_->finished()) job_->run->end_snapshot(nullptr);
  }

  std::int64_t job() const { return job_->description.id(); }
  bool done() const { return answers_due_ == 0 && (!request_ || request_->done()); }
  // The rest needs `done`. A job that has ended meanwhile needs no snapshot.
  absl::Status status() const {
    return request_ && !job_->finished() ? request_->status() : absl::OkStatus();
  }
  // Makes it the job's snapshot, and returns the bytes that are new.
  std::int64_t commit() {
    if (!request_ || request_->result().ended() || job_->finished()) return 0;
    job_->run->end_snapshot(&*request_);
    return request_->result().written_bytes();
  }

 private:
  void on_message(AgentId /*agent*/, internal::AgentMessage& message) override {
    if (answers_due_ == 0) return;
    furthest_ = std::max(furthest_, message.paused().steps());
    if (--answers_due_ > 0) return;
    internal::DaemonMessage order;
    if (furthest_ == 0) {
      order.mutable_proceed()->set_job(job_->description.id());
      links_.broadcast(order);
      return wake_();
    }
    path_ = cluster_files_.new_path(false);
    internal::SaveJob& save = *order.mutable_save_job();
    save.set_job(job_->description.id());
    save.set_steps(furthest_);
    save.set_path(*path_);
    save.set_base(base_);
    request_.emplace(links_, std::move(order), wake_);
  }

  AgentLinks& links_;
  ClusterFiles& cluster_files_;
  std::shared_ptr<Job> job_;
  Wake wake_;
  std::int64_t base_;
  std::int32_t answers_due_;
  std::uint64_t furthest_ = 0;
  std::shared_ptr<const std::string> path_;
  std::optional<DiskRequest> request_;
  Handle listening_;
};

}  // namespace tileyard
