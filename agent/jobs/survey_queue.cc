#include "agent/jobs/survey_queue.h"

#include <thread>

namespace tileyard {
namespace {

constexpr std::size_t kMaxThreads = 16;

}  // namespace

void SurveyQueue::add(const internal::Survey& request) {
  auto survey = std::make_unique<JobSurvey>(registry_, setting_, request, agents_);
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

void SurveyQueue::serve() {
  while (true) {
    std::unique_lock lock(mutex_);
    added_.wait(lock, [&] { return !waiting_.empty(); });
    const std::int64_t job = waiting_.front();
    waiting_.pop_front();
    JobSurvey& survey = *surveys_.at(job);
    lock.unlock();

    internal::AgentMessage message;
    *message.mutable_survey_result() = survey.run();
    lock.lock();
    const auto finished = surveys_.extract(job);
    lock.unlock();
    send_(std::move(message));
  }
}

}  // namespace tileyard
