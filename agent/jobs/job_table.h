// Carries out the daemon's submission log: surveys, jobs from start to retirement, and what becomes of
// arrays.
#pragma once

#include "agent/executor/executor.h"
#include "agent/jobs/array_places.h"
#include "agent/jobs/checksum_queue.h"
#include "agent/jobs/survey_queue.h"

namespace tileyard {

// One thread calls `handle`, in the log's order. Any thread may call the rest. It lasts as long as the
// process.
class JobTable {
 public:
  JobTable(Executor& executor, WorkflowSetting setting, SendToDaemon send)
      : executor_(executor), setting_(std::move(setting)), send_(std::move(send)) {}

  // `clock_offset` turns the daemon's time into this agent's.
  void handle(internal::DaemonMessage& message, Nanoseconds clock_offset);
  // One, or several if the jobs' scalars would not fit in one message.
  std::vector<internal::Heartbeat> heartbeats();
  bool empty() const;
  // For the log's thread, when the daemon has gone: says what is here, and holds the jobs' news back.
  // Nothing, if the disk is still busy with arrays.
  std::optional<internal::Standing> leave();
  // Sends all the news of the jobs that are not retired.
  void rejoin();
  // Before the process exits.
  void remove_unfinished_files();

 private:
  struct Entry {
    std::uint64_t run = 0;
    std::shared_ptr<WorkflowHost> workflow;
    std::shared_ptr<Job> job;
    std::shared_ptr<JobCheckpoints> checkpoints;
    internal::JobStanding standing;  // the log's thread's
  };

  void start(internal::StartJob& start, Nanoseconds clock_offset);
  void stop(std::int64_t id);
  void hold(std::int64_t id);
  void retire(const internal::RetireJob& retire);
  void drop(const internal::DropArray& drop);
  void add_batch(internal::Batch& batch);
  void steer(const internal::Steer& steer);
  void pause(std::int64_t id, bool paused);
  void save(const internal::SaveJob& request);
  // For the log's thread, which alone adds and removes entries.
  Entry* find(std::int64_t id);
  // Sends a message that a daemon must not miss.
  void tell(std::int64_t id, internal::AgentMessage message);

  Executor& executor_;
  const WorkflowSetting setting_;
  const SendToDaemon send_;
  SurveyQueue surveys_{executor_.registry(), setting_, executor_.agents(), send_};
  ChecksumQueue checksums_{setting_, executor_.self(), executor_.agents(), send_};
  SharedReads reads_{executor_.questions(), executor_.self(), executor_.agents()};
  ArrayDisk disk_{executor_, reads_, send_};
  ArrayPlaces places_{executor_, send_};
  std::uint64_t last_run_ = 0;

  mutable std::mutex mutex_;
  std::map<std::int64_t, Entry> jobs_;
  std::map<std::int64_t, std::vector<internal::AgentMessage>> told_;
  bool connected_ = true;
  Index retired_tasks_ = 0;
  Index retired_fabric_bytes_ = 0;
};

}  // namespace tileyard
