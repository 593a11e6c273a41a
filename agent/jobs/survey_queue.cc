#include "agent/jobs/survey_queue.h"

#include <thread>

#include "agent/pool/signal_stack.h"

namespace tileyard {
namespace {

constexpr std::size_t kMaxThreads = 16;

thread_local std::int64_t surveyed_job = 0;

}  // namespace

void SurveyQueue::add(const internal::Survey& request) {
  auto survey = std::make_shared<JobSurvey>(registry_, setting_, request, agents_);
  {
    const std::scoped_lock lock(mutex_);
    surveys_[request.submission().job()] = std::move(survey);
    waiting_.push_back(request.submission().job());
    for (; threads_ < std::min(surveys_.size(), kMaxThreads); ++threads_)
      std::thread([this] { serve(); }).detach();
  }
  added_.notify_one();
}

void SurveyQueue::stop(std::int64_t job) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = surveys_.find(job); found != surveys_.end()) found->second->stop();
}

void SurveyQueue::abandon_all() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [job, survey] : surveys_) survey->stop();
  surveys_.clear();
  waiting_.clear();
}

std::int64_t SurveyQueue::job_on_this_thread() { return surveyed_job; }

void SurveyQueue::serve() {
  const SignalStack signal_stack;
  while (true) {
    std::unique_lock lock(mutex_);
    added_.wait(lock, [&] { return !waiting_.empty(); });
    const std::int64_t job = waiting_.front();
    waiting_.pop_front();
    const auto found = surveys_.find(job);
    if (found == surveys_.end()) continue;
    const std::shared_ptr<JobSurvey> survey = found->second;
    lock.unlock();

    internal::AgentMessage message;
    surveyed_job = job;
    *message.mutable_survey_result() = survey->run();
    surveyed_job = 0;
    lock.lock();
    if (const auto known = surveys_.find(job); known != surveys_.end() && known->second == survey) {
      surveys_.erase(known);
      send_(std::move(message));
    }
    lock.unlock();
  }
}

}  // namespace tileyard
