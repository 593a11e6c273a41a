// The planners of many agents in one process, with every event delivered in a seeded random order.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <random>

#include "core/plan/range_expansion.h"
#include "tests/unit/core/plan/simulated_memory.h"

namespace tileyard::simulation {

struct Use {
  int array;
  Index row, col, rows = 1, cols = 1;
  bool written = false;
  bool blank = false;
  ty_steps steps{};  // in a range
};

struct Step {
  enum class Kind : std::uint8_t { create, drop, call, range, read, fence };
  Kind kind = Kind::call;
  int array = 0;  // to create or drop
  std::vector<Use> uses;
  Index priority = 0;
  std::optional<AgentId> place;
  // Of a range.
  IndexSpace space;
  std::optional<Use> place_tiles;
};

// `arrays` gives the FlowArray of a Use's number.
RangeCall range_of(const Step& step, const std::function<FlowArray*(int)>& arrays);

// Each tile holds one number. A task mixes the numbers of all its tiles into each that it writes.
struct Script {
  std::vector<Layout> layouts;
  std::vector<Step> steps;
  bool pages = false;  // its arrays then begin as zeros
};

// By array and tile, for the arrays that are never dropped.
using Contents = std::map<std::pair<int, Index>, std::uint64_t>;

Contents run_sequentially(const Script& script);
// The least that admission allows: the peak of the arrays on `agent`, or the pins of a job that pages, and
// the largest task's copies.
PlannerLimits least_memory(const Script& script, AgentId agent, int agents);

class Participant;

class Cluster {
 public:
  // Agents with the same `id / agents_per_host` map each other's memory.
  Cluster(int agents, int agents_per_host, std::uint64_t seed);
  ~Cluster();

  // Adds its least memory, plus `slack` for copies and for pins, to each agent's budget. Agent `odd_one` runs
  // `odd_script`. All jobs come before the first event.
  int add_job(const Script& script, Index window, Index slack = 0, int odd_one = -1,
              const Script* odd_script = nullptr);
  // Delivers events until there are none, or `most` have been.
  void run(Index most = -1);
  // Each agent hears of it at some later time.
  void cancel(int job);
  // Frees the job's memory.
  void retire(int job);

  bool quiet(int job) const;
  bool hashes_agree(int job) const;
  Contents contents(int job) const;
  // Blocks of memory and bytes of disk, once the disks have come to rest.
  Index allocated();
  // By how much the worst agent has gone beyond its budget.
  Index excess() const;
  Index read_bytes() const;

  std::vector<std::string> failures;  // of planners, and of the rules that the simulation checks
  Index notices = 0;
  Index fetches = 0;
  Index task_records = 0;
  Index looks = 0;  // at the turns of ranges
  Index loans = 0;
  std::map<AgentId, Index> served;  // fetches, by source
  // For jobs that are added from now on. Tasks wait for a worker, and may be lent meanwhile.
  bool lending = false;
  bool relaying = false;

 private:
  friend class Participant;

  SimulatedMemory& memory_of(AgentId agent);

  int agents_;
  int agents_per_host_;
  std::mt19937_64 random_;
  std::vector<std::function<void()>> events_;
  std::vector<Index> budgets_;
  std::vector<std::unique_ptr<SimulatedMemory>> memories_;
  std::map<std::uint64_t, std::uint64_t> stamped_;  // what each stamp's tile held when it was first read
  std::vector<std::vector<std::unique_ptr<Participant>>> jobs_;
};

}  // namespace tileyard::simulation
