#include "daemon/execution/steering.h"

#include "daemon/calls/failure.h"

namespace tileyard {

internal::Steer to_message(std::int64_t job, const stored::Steer& steer) {
  internal::Steer message;
  message.set_job(job);
  message.set_iteration(steer.iteration());
  *message.mutable_params() = steer.params();
  return message;
}

Steering::~Steering() {
  waiting_.push_back(current_);
  for (const auto& waiting : waiting_) {
    if (const auto order = waiting.lock()) {
      order->placed = false;
      order->on_result();
    }
  }
}

void Steering::add(const std::shared_ptr<SteeringOrder>& order) {
  std::erase_if(waiting_, [](const auto& other) { return other.expired(); });
  order->placed = true;
  waiting_.push_back(order);
  if (!holding()) hold_for_next();
}

void Steering::hold_for_next() {
  if (waiting_.empty()) return;
  current_ = waiting_.front();
  waiting_.pop_front();
  answers_due_ = links_.agents();
  internal::DaemonMessage message;
  message.mutable_hold()->set_job(job_);
  links_.broadcast(message);
}

void Steering::on_held(const internal::Held& held) {
  if (answers_due_ == 0) return;
  furthest_ = std::max(furthest_, held.iterations());
  ended_ = ended_ || held.ended();
  if (--answers_due_ > 0) return;

  stored::Steer steer;
  steer.set_iteration(furthest_ + 1);
  if (const auto order = current_.lock()) {
    if (ended_) {
      order->iteration =
          failure(v1::Error::WRONG_STATE, "job ", job_, " has begun its last iteration already");
    } else {
      steer.mutable_params()->insert(order->params.begin(), order->params.end());
      order->iteration = steer.iteration();
      record_(steer);
    }
    order->on_result();
  }
  if (journal_.written()) return release(steer);
  writing_ = journal_.when_written([this, steer](const absl::Status& /*status*/) { release(steer); });
}

void Steering::release(const stored::Steer& steer) {
  writing_ = {};
  send(steer);
  hold_for_next();
}

void Steering::send(const stored::Steer& steer) const {
  internal::DaemonMessage message;
  *message.mutable_steer() = to_message(job_, steer);
  links_.broadcast(message);
}

}  // namespace tileyard
