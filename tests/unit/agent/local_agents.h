// Several executors in one process, joined by real libfabric or by each other's mapped memory.
#pragma once

#include <condition_variable>

#include "agent/executor/executor.h"

namespace tileyard {

struct Outcome {
  std::optional<Failure> failure;                     // the first
  std::map<std::string, Value, std::less<>> scalars;  // of agent 0
  Index tasks = 0;
  Index fabric_bytes = 0;
  bool agreed = true;
};

class LocalAgents {
 public:
  enum class Path : std::uint8_t { shared_memory, tcp, strict_tcp };
  using Program = std::function<void(Flow&)>;

  // Plays the daemon's part for one job: a failure on one agent stops it on all.
  class Run {
   public:
    Run(LocalAgents& agents, const Program& program, Index window);
    Outcome wait();
    void cancel();
    // Whether every agent says that nothing more will happen.
    bool stuck();

   private:
    LocalAgents& agents_;
    std::uint64_t run_;
    std::vector<std::shared_ptr<Job>> jobs_;
    std::mutex mutex_;
    std::condition_variable changed_;
    Outcome outcome_;
    std::vector<std::uint64_t> hashes_;
  };

  LocalAgents(int agents, int cores, Path path);

  Outcome run(const Program& program, Index window = 64) { return Run(*this, program, window).wait(); }
  Index memory_used() const;

 private:
  Topology topology_;
  std::vector<std::unique_ptr<Executor>> executors_;
  std::uint64_t runs_ = 0;
};

}  // namespace tileyard
