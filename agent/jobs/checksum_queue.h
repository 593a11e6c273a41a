// Reads this agent's share of the input files of jobs that have to wait.
#pragma once

#include <condition_variable>
#include <deque>

#include "agent/jobs/disk_requests.h"

namespace tileyard {

// Serves one request at a time, on threads of its own. Any thread may call. It lasts as long as the process.
class ChecksumQueue {
 public:
  ChecksumQueue(const WorkflowSetting& setting, AgentId self, std::int32_t agents, SendToDaemon send)
      : setting_(setting), self_(self), agents_(agents), send_(std::move(send)) {}

  void add(internal::ChecksumFiles request);
  // Nothing more is sent for that job, or for any.
  void stop(std::int64_t job);
  void abandon_all();

 private:
  [[noreturn]] void serve();

  const WorkflowSetting& setting_;
  const AgentId self_;
  const std::int32_t agents_;
  const SendToDaemon send_;

  std::mutex mutex_;
  std::condition_variable added_;
  std::deque<internal::ChecksumFiles> waiting_;  // two for each unfinished job at most
  std::atomic<std::int64_t> serving_{0};         // the job, until it is stopped
  bool started_ = false;
};

internal::AgentMessage checksums_message(std::int64_t job, const std::string& path, const FileMark& part);

}  // namespace tileyard
