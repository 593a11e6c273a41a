// What the cores and the fabric did in a traced job. Times are nanoseconds from the job's start.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tileyard {

struct Timeline {
  struct Task {
    std::int64_t end() const { return start + duration; }

    std::int64_t start = 0;
    // Until it ended, or until it gave way to the core's next task.
    std::int64_t duration = 0;
    // How much later it ended, if it gave way: it was waiting for its subtasks.
    std::int64_t suspended = 0;
    double flops = 0;
    // Into `kernels`.
    std::size_t kernel = 0;
  };
  struct Transfer {
    std::int64_t end() const { return start + duration; }

    std::int64_t start = 0;
    // 0 through shared memory.
    std::int64_t duration = 0;
    std::int64_t bytes = 0;
    std::size_t from = 0;
  };
  // In order, and never overlapping.
  using Core = std::vector<Task>;
  struct Agent {
    std::string host;
    std::vector<Core> cores;
    // Those that came to it, by their start.
    std::vector<Transfer> transfers;
    // Events that there was no room for.
    std::int64_t dropped = 0;
  };

  // Establishes the orders above, and widens `duration` to hold every event.
  void arrange();
  // Leaves out what began after `time`, and ends there the tasks that were under way.
  void cut_at(std::int64_t time);
  // Up to when no task is missing.
  std::int64_t complete_until() const;

  std::int64_t cores() const;
  std::int64_t recorded_tasks() const;
  std::int64_t recorded_transfers() const;
  std::int64_t dropped() const;
  // Such as "Job 7: cholesky".
  std::string title() const;

  std::int64_t job = 0;
  std::string name;
  std::string state;
  // Why it failed, if it did.
  std::string error;
  // What it has moved to and from the disks, if it has paged.
  std::string paging;
  // If it has compressed a matrix: lines that end in /, with a letter for the largest rank in each group of
  // tiles. The a is 0, each later one is √2 times as much, and # is dense.
  std::string ranks;
  // Of the whole job, recorded or not.
  std::int64_t tasks = 0;
  std::int64_t duration = 1;

  std::vector<std::string> kernels;
  std::vector<Agent> agents;
};

inline double to_seconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) * 1e-9; }

}  // namespace tileyard
