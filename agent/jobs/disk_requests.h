// Carries out the daemon's requests to write jobs and arrays to disk, and to read them back.
#pragma once

#include <list>
#include <thread>

#include "agent/executor/executor.h"
#include "agent/jobs/workflow_host.h"

namespace tileyard {

// From any thread; it must not block.
using SendToDaemon = std::function<void(internal::AgentMessage)>;

internal::AgentMessage ended_before_snapshot(std::int64_t request);

// One run of a job: the snapshot that it starts from, and those that it writes.
class JobCheckpoints {
 public:
  // Reads where `snapshot` was taken, if there is one. If that fails, so does the job.
  JobCheckpoints(WorkflowHost& workflow, SharedReads& reads, std::uint64_t run,
                 const std::vector<std::string>& snapshot);

  // The job's program.
  void run(JobFlow& flow) noexcept;
  // Any thread may call these.
  void save(Job& job, const internal::SaveJob& request, const SendToDaemon& send);
  bool saving() const { return *saving_; }

 private:
  WorkflowHost& workflow_;
  std::optional<SnapshotReader> reader_;
  std::string fault_;
  SnapshotWriter writer_;
  // The writing thread may outlast the job.
  const std::shared_ptr<std::atomic<bool>> saving_ = std::make_shared<std::atomic<bool>>(false);
};

// Arrays of the store, each request on a thread of its own; the daemon bounds them. For the log's thread.
class ArrayDisk {
 public:
  ArrayDisk(Executor& executor, SharedReads& reads, SendToDaemon send)
      : executor_(executor), reads_(reads), send_(std::move(send)) {}

  void save(const internal::SaveArrays& request);
  void load(const internal::LoadArrays& request);
  // Waits about a second at most. True if every request has been answered.
  bool finish();

 private:
  struct Request {
    std::atomic<bool> done{false};
    std::jthread thread;
  };

  void start(std::int64_t request, std::function<SavedFiles()> work);

  Executor& executor_;
  SharedReads& reads_;
  const SendToDaemon send_;
  std::list<Request> requests_;
};

}  // namespace tileyard
