#include "daemon/state/steering.h"

#include "daemon/state/failure.h"

namespace tileyard {

void Steering::add(const std::shared_ptr<SteeringOrder>& order) {
  std::erase_if(waiting_, [](const auto& other) { return other.expired(); });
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
  if (!holding()) return;
  furthest_ = std::max(furthest_, held.iterations());
  ended_ = ended_ || held.ended();
  if (--answers_due_ > 0) return;

  internal::DaemonMessage message;
  internal::Steer& steer = *message.mutable_steer();
  steer.set_job(job_);
  steer.set_iteration(furthest_ + 1);
  if (const auto order = current_.lock()) {
    if (ended_) {
      order->iteration =
          failure(v1::Error::WRONG_STATE, "job ", job_, " has begun its last iteration already");
    } else {
      steer.mutable_params()->insert(order->params.begin(), order->params.end());
      order->iteration = steer.iteration();
    }
    order->on_result();
  }
  links_.broadcast(message);
  hold_for_next();
}

}  // namespace tileyard
