// Lets agents join and leave: waits until nothing runs, saves the arrays, and ends the epoch.
#pragma once

#include "daemon/membership/membership.h"
#include "daemon/memory/admission.h"
#include "daemon/recovery/checkpoints.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"
#include "daemon/submissions/checkpoint_order.h"

namespace tileyard {

// Owned by the strand.
class JoinAndDrain {
 public:
  JoinAndDrain(Strand& strand, Membership& membership, Admission& admission, Checkpoints& checkpoints)
      : strand_(strand),
        membership_(membership),
        admission_(admission),
        checkpoints_(checkpoints),
        waker_(strand, [this] { look(); }) {
    waker_();
  }

 private:
  // New work is held back so that a busy cluster comes to rest, but only for a while at a time: what runs may
  // be long, or may be a stream whose client waits for the new work.
  static constexpr Seconds kHold{10};
  static constexpr Seconds kBetweenHolds{30};

  void look() {
    membership_.changed().wait(waker_.wake());
    if (!membership_.ready() || !membership_.wants_change()) {
      order_ = nullptr;
      alarm_ = {};
      pause_ = {};
      return;
    }
    if (!order_ && !admission_.quiet()) {
      admission_.quieted().wait(waker_.wake());
      if (!alarm_) hold();
      return;
    }
    if (!order_) {
      alarm_ = {};
      pause_ = admission_.pause();
      order_ = std::make_shared<CheckpointOrder>(waker_.wake());
      checkpoints_.request(order_);
    }
    if (!order_->result) return;
    if (order_->result->ok()) return membership_.regroup("agents join or leave");
    membership_.refuse_change(order_->result->status());
  }

  void hold() {
    pause_ = admission_.pause();
    alarm_ = strand_.after(kHold, [this] {
      pause_ = {};
      alarm_ = strand_.after(kBetweenHolds, [this] { hold(); });
    });
  }

  Strand& strand_;
  Membership& membership_;
  Admission& admission_;
  Checkpoints& checkpoints_;
  std::shared_ptr<CheckpointOrder> order_;
  Handle pause_;
  Handle alarm_;
  Waker waker_;
};

}  // namespace tileyard
