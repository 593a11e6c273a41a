// Finds out when nothing more can happen in a step: it has ended if every member has returned, and is
// deadlocked if not.
#pragma once

#include "agent/team/channels.h"

namespace tileyard {

// Member 0 asks in waves, and each member answers when it has nothing to do. If two waves in a row bring the
// same answers and no message is missing, there was a moment when all were idle with nothing in flight.
// It belongs to the member's thread.
class Census {
 public:
  Census(Channels& channels, const TeamGround& ground) : channels_(channels), ground_(ground) {}

  bool asked() const { return asked_; }
  // Call when asked, after a look for work that found none. `activity` has changed whenever the member has
  // done anything. `waiting_for` is empty if it has returned.
  void answer(std::uint64_t activity, const std::string& waiting_for);
  void receive(const Letter& letter);
  bool ended() const { return ended_; }

 private:
  enum class Kind : std::uint8_t { question, answer, end };
  struct Counts {
    std::uint64_t activity, sent, taken;
    bool operator==(const Counts&) const = default;
  };
  struct Answer {
    Counts counts;
    std::string waiting_for;
    bool operator==(const Answer&) const = default;
  };

  void conclude();
  void send(int to, Kind kind, const Answer& answer);

  Channels& channels_;
  const TeamGround& ground_;
  bool asked_ = true;  // the first wave needs no question
  bool ended_ = false;
  // Member 0's.
  std::vector<Answer> wave_;
  std::vector<Answer> last_wave_;
  int answers_ = 0;
};

}  // namespace tileyard
