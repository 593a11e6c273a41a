// Feeds a recorded flow to one planner, and waits where the job's program would.
#pragma once

#include "agent/simulation/recorded_flow.h"
#include "core/plan/planner.h"

namespace tileyard {

// One thread.
class Replay {
 public:
  // What one turn has done.
  struct Turn {
    Index looks = 0;  // calls, and the tiles of new arrays
    Index tasks = 0;  // that took a place in the window
  };

  // `long_window` is the window once the job has large tiles.
  Replay(const RecordedFlow& flow, Planner& planner, AgentId self, Index window, Index long_window);

  bool runnable() const;
  // For as long as an agent's turn at expanding lasts. It must be runnable.
  Turn expand();
  bool ended() const { return wait_ == Wait::ever; }

  // For the port: the call being submitted, and whether an array is being created.
  const Form& form() const { return *form_; }
  bool creating() const { return creating_; }
  // The value that the program waits for has come.
  void answer_read() { wait_ = Wait::nothing; }

 private:
  enum class Wait : std::uint8_t { nothing, window, memory, fence, read, ever };

  void take_form(const Form& form);
  // False if the step must be tried again.
  bool submit(const std::uint32_t* corners, Turn& turn);
  bool create(Turn& turn);

  const RecordedFlow& flow_;
  Planner& planner_;
  const AgentId self_;
  const Index refill_;
  const Index long_window_;
  std::size_t position_ = 0;  // in words
  Wait wait_ = Wait::nothing;
  bool creating_ = false;
  const Form* form_ = nullptr;
  std::vector<Operand> operands_;
  Call call_;
  std::vector<PlannedArray*> arrays_;
};

}  // namespace tileyard
