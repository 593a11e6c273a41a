// Carries out the daemon's submission log: surveys, jobs from start to retirement, and dropped arrays.
#pragma once

#include "agent/executor/executor.h"
#include "agent/jobs/survey_queue.h"

namespace tileyard {

// One thread calls `handle`, in the log's order. Any thread may call the rest. It lasts as long as the
// process.
class JobTable {
 public:
  // From any thread; it must not block.
  using Send = std::function<void(internal::AgentMessage)>;

  JobTable(Executor& executor, WorkflowSetting setting, Send send)
      : executor_(executor), setting_(std::move(setting)), send_(std::move(send)) {}

  // `clock_offset` turns the daemon's time into this agent's.
  void handle(internal::DaemonMessage& message, Nanoseconds clock_offset);
  // One, or several if the jobs' scalars would not fit in one message.
  std::vector<internal::Heartbeat> heartbeats();
  bool empty() const;
  // Before the process exits.
  void remove_unfinished_files();

 private:
  struct Entry {
    std::uint64_t run = 0;
    std::shared_ptr<WorkflowHost> workflow;
    std::shared_ptr<Job> job;
  };

  void start(internal::StartJob& start, Nanoseconds clock_offset);
  void stop(std::int64_t id);
  void hold(std::int64_t id);
  void retire(const internal::RetireJob& retire);
  std::optional<Entry> find(std::int64_t id) const;

  Executor& executor_;
  const WorkflowSetting setting_;
  const Send send_;
  SurveyQueue surveys_{executor_.registry(), setting_, executor_.agents(), send_};

  mutable std::mutex mutex_;
  std::map<std::int64_t, Entry> jobs_;
  Index retired_tasks_ = 0;
  Index retired_fabric_bytes_ = 0;
};

}  // namespace tileyard
