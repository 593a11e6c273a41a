// Feeds a recorded flow to one planner, and waits where the job's program would.
#pragma once

#include "agent/simulation/recorded_flow.h"
#include "core/plan/range_expansion.h"

namespace tileyard {

// One thread.
class Replay {
 public:
  // What one turn at expanding has done.
  struct Stint {
    Index looks = 0;  // calls, and the like of their cost
    Index tasks = 0;  // that took a place in the window
  };

  // `long_window` is the window once the job has large tiles.
  Replay(const RecordedFlow& flow, Planner& planner, AgentId self, Index window, Index long_window);

  bool runnable() const;
  // For as long as an agent's turn at expanding lasts. It must be runnable.
  Stint expand();
  bool ended() const { return wait_ == Wait::ever; }

  // For the port: the call being submitted, which is a read if it has no cost.
  const TaskCost* cost() const { return cost_; }
  // The task of the read that the program waits for has run here.
  void answer_read();

 private:
  enum class Wait : std::uint8_t { nothing, window, memory, fence, read, ever };

  void take_form(const Form& form);
  // False if the step must be tried again.
  bool submit(const std::uint32_t* corners, Stint& stint);
  bool submit_range(Stint& stint);
  bool create(Stint& stint);

  const RecordedFlow& flow_;
  Planner& planner_;
  const AgentId self_;
  const Index refill_;
  const Index long_window_;
  std::size_t position_ = 0;  // in words
  Wait wait_ = Wait::nothing;
  const Form* form_ = nullptr;
  std::vector<Operand> operands_;
  Call call_;
  const TaskCost* cost_ = nullptr;
  std::size_t ranges_ = 0;  // that have been expanded
  RangeCall range_;
  std::optional<RangeExpansion> expansion_;
  std::vector<PlannedArray*> arrays_;
};

}  // namespace tileyard
