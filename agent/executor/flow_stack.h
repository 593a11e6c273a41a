// The stack on which a job's program runs, and the ways in which the program hands it back to the driver.
#pragma once

#include <absl/functional/function_ref.h>

#include <optional>

#include "agent/pool/coroutine.h"
#include "core/plan/tuning.h"

namespace tileyard {

// It belongs to whoever is driving the job.
class FlowStack {
 public:
  using Condition = absl::FunctionRef<bool()>;

  // `stopped` must outlive it. Once that is set, waits end, unless they say otherwise.
  FlowStack(std::function<void()> program, const bool& stopped)
      : coroutine_(std::move(program)), stopped_(stopped) {}

  // For the driver.

  bool runnable() const { return !done() && ((stopped_ && !lent_) || !condition_ || (*condition_)()); }
  // Runs the program until it waits, ends, or has spent the effort of one turn.
  void take_turn() {
    effort_left_ = kTuning.effort_of_a_turn;
    coroutine_.resume();
  }
  bool done() const { return coroutine_.done(); }

  // For the program.

  void spend(Index effort) {
    effort_left_ -= effort;
    if (effort_left_ <= 0) coroutine_.yield();
  }
  // Hands the stack back once. The driver may resume it before `condition` holds.
  void suspend(Condition condition) {
    condition_.emplace(condition);
    coroutine_.yield();
    condition_.reset();
  }
  void wait_until(Condition condition) {
    while (!stopped_ && !condition()) suspend(condition);
  }
  // The same even if the job stops, for when another thread or a task is using something on this stack.
  void wait_regardless(Condition condition) {
    lent_ = true;
    while (!condition()) suspend(condition);
    lent_ = false;
  }

 private:
  Coroutine coroutine_;
  const bool& stopped_;
  std::optional<Condition> condition_;  // that the program waits for
  bool lent_ = false;
  Index effort_left_ = 0;
};

}  // namespace tileyard
