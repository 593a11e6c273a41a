// In a job that pages, an owner pins a tile for another agent only while it is being transferred.
#pragma once

#include <deque>
#include <list>

#include "core/plan/port.h"

namespace tileyard {

// An agent asks only when it has a buffer, so a serving waits for the disk and a transfer, and never for a
// task. One thread at a time.
class Servings {
 public:
  Servings(Port& port, Index budget) : port_(port), budget_(budget) {}
  Servings(const Servings&) = delete;
  Servings& operator=(const Servings&) = delete;
  ~Servings();

  // For the notices `need` and `done`. The second is false if there is no such serving.
  void begin(AgentId agent, Supply& supply, bool overwrite);
  bool end(AgentId agent, const Supply& supply);

  Index loading() const { return loading_; }

 private:
  struct Serving {
    AgentId agent;
    Supply* supply;
    StoredTile* tile;
    bool overwrite;
    bool answered = false;
  };

  void start_waiting();
  void answer(Serving& serving);

  Port& port_;
  const Index budget_;
  Index bytes_ = 0;
  Index loading_ = 0;
  std::deque<Serving> waiting_;  // bounded by the other agents' buffers
  std::list<Serving> started_;
};

}  // namespace tileyard
