// Runs the daemon's surveys on a few threads, so that a routine that takes long holds up no other job.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "agent/jobs/surveys.h"

namespace tileyard {

// Any thread may call. It lasts as long as the process, and the daemon's limit on queued jobs bounds it.
class SurveyQueue {
 public:
  SurveyQueue(const Registry& registry, const WorkflowSetting& setting, std::int32_t agents,
              std::function<void(internal::AgentMessage)> send)
      : registry_(registry), setting_(setting), agents_(agents), send_(std::move(send)) {}

  void add(const internal::Survey& request);
  // The survey still answers, with an error unless it was nearly done.
  void stop(std::int64_t job);
  // None of the present surveys answers.
  void abandon_all();
  // The job that the calling thread is surveying, or 0. For a signal handler.
  static std::int64_t job_on_this_thread();

 private:
  [[noreturn]] void serve();

  const Registry& registry_;
  const WorkflowSetting& setting_;
  const std::int32_t agents_;
  const std::function<void(internal::AgentMessage)> send_;

  std::mutex mutex_;
  std::condition_variable added_;
  std::map<std::int64_t, std::shared_ptr<JobSurvey>> surveys_;  // waiting or running, by job
  std::deque<std::int64_t> waiting_;
  std::size_t threads_ = 0;
};

}  // namespace tileyard
