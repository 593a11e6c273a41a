// Lets agents join and leave: waits until nothing runs, saves the arrays, and ends the epoch.
#pragma once

#include "daemon/state/checkpoints.h"

namespace tileyard {

// Owned by the strand.
class Reshaping {
 public:
  Reshaping(Resources& resources, Checkpoints& checkpoints)
      : resources_(resources), checkpoints_(checkpoints), waker_(resources.strand, [this] { look(); }) {
    waker_();
  }

 private:
  // New work is held back so that a busy cluster comes to rest, but only for a while at a time: what runs may
  // be long, or may be a stream whose client waits for the new work.
  static constexpr Seconds kHold{10};
  static constexpr Seconds kBetweenHolds{30};

  void look() {
    Membership& membership = resources_.membership;
    membership.changed().wait(waker_.wake());
    if (!membership.ready() || !membership.wants_change()) {
      order_ = nullptr;
      alarm_ = {};
      pause_ = {};
      return;
    }
    if (!order_ && !resources_.admission.quiet()) {
      resources_.admission.quieted().wait(waker_.wake());
      if (!alarm_) hold();
      return;
    }
    if (!order_) {
      alarm_ = {};
      pause_ = resources_.admission.pause();
      order_ = std::make_shared<CheckpointOrder>(waker_.wake());
      checkpoints_.request(order_);
    }
    if (!order_->result) return;
    if (order_->result->ok()) return membership.regroup("agents join or leave");
    membership.refuse_change(order_->result->status());
  }

  void hold() {
    pause_ = resources_.admission.pause();
    alarm_ = resources_.strand.after(kHold, [this] {
      pause_ = {};
      alarm_ = resources_.strand.after(kBetweenHolds, [this] { hold(); });
    });
  }

  Resources& resources_;
  Checkpoints& checkpoints_;
  std::shared_ptr<CheckpointOrder> order_;
  Handle pause_;
  Handle alarm_;
  Waker waker_;
};

}  // namespace tileyard
