#include "agent/jobs/checksum_queue.h"

#include "agent/jobs/job_messages.h"

namespace tileyard {

internal::AgentMessage checksums_message(std::int64_t job, const std::string& path, const FileMark& part) {
  internal::AgentMessage message;
  message.mutable_file_checksums()->set_job(job);
  message.mutable_file_checksums()->set_path(path);
  message.mutable_file_checksums()->set_mark(part.text());
  return message;
}

void ChecksumQueue::add(internal::ChecksumFiles request) {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(request));
  if (!std::exchange(started_, true)) std::thread([this] { serve(); }).detach();
  added_.notify_one();
}

void ChecksumQueue::stop(std::int64_t job) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(waiting_, [&](const internal::ChecksumFiles& request) { return request.job() == job; });
  if (serving_ == job) serving_ = 0;
}

void ChecksumQueue::abandon_all() {
  const std::scoped_lock lock(mutex_);
  waiting_.clear();
  serving_ = 0;
}

void ChecksumQueue::serve() {
  const std::function<bool()> stopped = [this] { return serving_ == 0; };
  while (true) {
    std::unique_lock lock(mutex_);
    added_.wait(lock, [&] { return !waiting_.empty(); });
    const internal::ChecksumFiles request = std::move(waiting_.front());
    waiting_.pop_front();
    serving_ = request.job();
    for (const std::string& path : request.paths()) {
      lock.unlock();
      internal::AgentMessage message;
      try {
        message =
            checksums_message(request.job(), path,
                              checksum_share(setting_.roots, path, self_, agents_, setting_.cores, stopped));
      } catch (const Error& error) {
        message = checksums_message(request.job(), path, {});
        *message.mutable_file_checksums()->mutable_error() =
            to_message(Failure{error.reason(), error.what()});
      }
      lock.lock();
      if (stopped()) break;
      send_(std::move(message));
    }
  }
}

}  // namespace tileyard
